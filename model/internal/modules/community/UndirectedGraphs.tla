---- MODULE UndirectedGraphs ----
\* A graph is a record with the fields node, a set, and edge, a set of sets of one or two nodes.
LOCAL INSTANCE Naturals
LOCAL INSTANCE Sequences
LOCAL INSTANCE SequencesExt
LOCAL INSTANCE FiniteSets
LOCAL INSTANCE Folds
LOCAL INSTANCE Functions

LOCAL EdgesAmong(nodes) == {{one, other} : one, other \in nodes}

UndirectedGraphs(nodes) == [node : {nodes}, edge : SUBSET EdgesAmong(nodes)]
IsUndirectedGraph(graph) == DOMAIN graph = {"node", "edge"} /\ graph.edge \subseteq EdgesAmong(graph.node)
IsLoopFreeUndirectedGraph(graph) == IsUndirectedGraph(graph) /\ \A ends \in graph.edge : Cardinality(ends) = 2
UndirectedSubgraph(graph) ==
    UNION {[node : {nodes}, edge : SUBSET (EdgesAmong(nodes) \cap graph.edge)] : nodes \in SUBSET graph.node}

Path(graph) ==
    {walk \in Seq(graph.node) : Len(walk) > 0 /\ \A at \in 2..Len(walk) : {walk[at - 1], walk[at]} \in graph.edge}
SimplePath(graph) == BUILTIN
AreConnectedIn(from, to, graph) == BUILTIN
ConnectedComponents(graph) == BUILTIN
IsStronglyConnected(graph) == Cardinality(ConnectedComponents(graph)) = 1
====
