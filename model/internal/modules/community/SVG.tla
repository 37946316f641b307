---- MODULE SVG ----
\* An element is a record. Its position and size take precedence over the other attributes that it is given.
LOCAL INSTANCE Naturals
LOCAL INSTANCE Sequences
LOCAL INSTANCE Integers
LOCAL INSTANCE TLC
LOCAL INSTANCE FiniteSets

SVGElem(tag, attributes, inside, content) == [name |-> tag, attrs |-> attributes, children |-> inside, innerText |-> content]

LOCAL Written(numbers) == [field \in DOMAIN numbers |-> ToString(numbers[field])]
LOCAL Shape(tag, numbers, attributes) == SVGElem(tag, Written(numbers) @@ attributes, <<>>, "")

Line(fromX, fromY, toX, toY, attributes) == Shape("line", [x1 |-> fromX, y1 |-> fromY, x2 |-> toX, y2 |-> toY], attributes)
Circle(centreX, centreY, radius, attributes) == Shape("circle", [cx |-> centreX, cy |-> centreY, r |-> radius], attributes)
Rect(left, top, wide, high, attributes) == Shape("rect", [x |-> left, y |-> top, width |-> wide, height |-> high], attributes)
Text(left, top, content, attributes) == SVGElem("text", Written([x |-> left, y |-> top]) @@ attributes, <<>>, content)
Image(left, top, wide, high, address, attributes) ==
    LET linked == ("xlink:href" :> address) @@ attributes
    IN Shape("image", [x |-> left, y |-> top, width |-> wide, height |-> high], linked)
Group(inside, attributes) == SVGElem("g", attributes, inside, "")
Svg(inside, attributes) == SVGElem("svg", attributes, inside, "")

SVGDoc(element, left, top, wide, high, attributes) ==
    LET spaces == ("xmlns:xlink" :> "http://www.w3.org/1999/xlink") @@ ("xmlns" :> "http://www.w3.org/2000/svg")
        box == "viewBox" :> ToString(left) \o " " \o ToString(top) \o " " \o ToString(wide) \o " " \o ToString(high)
    IN Svg(<<element>>, spaces @@ box @@ attributes)

SVGElemToString(element) == BUILTIN
NodeOfRingNetwork(centreX, centreY, radius, number, count) == BUILTIN
NodesOfDirectedMultiGraph(vertices, arrows, settings) == BUILTIN

\* The end of the first of so many equal parts of a line. As in TLC, a coordinate is rounded towards zero.
PointOnLine(start, end, parts) ==
    LET Magnitude(number) == IF number < 0 THEN -number ELSE number
        Along(here, there) ==
            LET scaled == here * parts + (there - here)
                rounded == Magnitude(scaled) \div Magnitude(parts)
            IN IF (scaled < 0) = (parts < 0) THEN rounded ELSE -rounded
    IN [x |-> Along(start.x, end.x), y |-> Along(start.y, end.y)]

SVGSerialize(element, stem, frame) ==
    LET Files == INSTANCE IOUtils
        path == stem \o Files!zeroPadN(frame, 3) \o ".svg"
        overwrite == [format |-> "TXT", charset |-> "UTF-8", openOptions |-> <<"WRITE", "CREATE", "TRUNCATE_EXISTING">>]
    IN Files!Serialize(SVGElemToString(element), path, overwrite)
====
