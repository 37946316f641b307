---- MODULE Graphs ----
\* A graph is a record with the fields node, a set, and edge, a set of pairs <<from, to>>.
EXTENDS Naturals, Sequences, FiniteSets, SequencesExt, Relation

LOCAL HasEdge(graph, from, to) == <<from, to>> \in graph.edge
LOCAL Reversed(edges) == {<<pair[2], pair[1]>> : pair \in edges}
\* Reaches(graph)[from, to] holds if one or more edges lead there.
LOCAL Reaches(graph) == TransitiveClosure([from, to \in graph.node |-> HasEdge(graph, from, to)], graph.node)

EmptyGraph == [node |-> {}, edge |-> {}]
Graphs(nodes) == [node : {nodes}, edge : SUBSET (nodes \X nodes)]
GraphUnion(left, right) == [node |-> left.node \cup right.node, edge |-> left.edge \cup right.edge]
Transpose(graph) == [node |-> graph.node, edge |-> Reversed(graph.edge)]

IsDirectedGraph(graph) == DOMAIN graph = DOMAIN EmptyGraph /\ graph.edge \subseteq graph.node \X graph.node
IsUndirectedGraph(graph) == IsDirectedGraph(graph) /\ Reversed(graph.edge) = graph.edge
DirectedSubgraph(graph) ==
    UNION {[node : {nodes}, edge : SUBSET {pair \in nodes \X nodes : pair \in graph.edge}] : nodes \in SUBSET graph.node}
UndirectedSubgraph(graph) == {part \in DirectedSubgraph(graph) : Reversed(part.edge) = part.edge}

Path(graph) ==
    {walk \in Seq(graph.node) : Len(walk) > 0 /\ \A at \in 2..Len(walk) : HasEdge(graph, walk[at - 1], walk[at])}
SimplePath(graph) == BUILTIN
AreConnectedIn(from, to, graph) == BUILTIN
IsStronglyConnected(graph) == BUILTIN
ConnectionsIn(graph) == LET reaches == Reaches(graph) IN [from, to \in graph.node |-> from = to \/ reaches[from, to]]

Successors(graph, from) == {to \in graph.node : HasEdge(graph, from, to)}
Predecessors(graph, to) == {from \in graph.node : HasEdge(graph, from, to)}
AllSuccessors(graph, nodes) == {to \in graph.node : \E from \in nodes : HasEdge(graph, from, to)}
AllPredecessors(graph, nodes) == {from \in graph.node : \E to \in nodes : HasEdge(graph, from, to)}
Descendants(graph, from) == LET reaches == Reaches(graph) IN {to \in graph.node : reaches[from, to]}
Ancestors(graph, to) == LET reaches == Reaches(graph) IN {from \in graph.node : reaches[from, to]}
OutDegree(graph, from) == Cardinality(Successors(graph, from))
InDegree(graph, to) == Cardinality(Predecessors(graph, to))
Roots(graph) == graph.node \ AllSuccessors(graph, graph.node)
Leaves(graph) == graph.node \ AllPredecessors(graph, graph.node)

HasCycle(graph) == LET reaches == Reaches(graph) IN \E start \in graph.node : reaches[start, start]
IsDag(graph) == IsDirectedGraph(graph) /\ ~HasCycle(graph)

\* The edges of a tree lead from each child to its parent.
IsTreeWithRoot(graph, root) ==
    /\ IsDirectedGraph(graph)
    /\ root \in graph.node
    /\ OutDegree(graph, root) = 0
    /\ \A child \in graph.node \ {root} : OutDegree(graph, child) = 1 /\ AreConnectedIn(child, root, graph)

IsBipartiteWithPartitions(graph, left, right) ==
    LET Crosses(from, to) == from \in left /\ to \in right
    IN /\ left \cap right = {}
       /\ \A member \in graph.node : member \in left \/ member \in right
       /\ \A pair \in graph.edge : Crosses(pair[1], pair[2]) \/ Crosses(pair[2], pair[1])
====
