---- MODULE HTML ----
\* Each operator gives a piece of a web page as a string.
LOCAL INSTANCE Sequences
LOCAL INSTANCE SequencesExt

\* Each pair <<mark, text>> replaces the first such mark.
HTMLFill(template, pairs) == FoldLeft(LAMBDA filled, pair : ReplaceFirstSubSeq(pair[2], pair[1], filled), template, pairs)

\* As in TLC, empty pieces at the start get no separator.
LOCAL Join(pieces, between) == FoldLeft(LAMBDA joined, piece : (IF joined = "" THEN "" ELSE joined \o between) \o piece, "", pieces)
LOCAL Lines(pieces) == Join(pieces, "\n")
LOCAL Block(opening, pieces, closing) == opening \o "\n" \o Lines(pieces) \o "\n" \o closing
LOCAL Quoted(content) == "\"" \o content \o "\""
LOCAL Setting(key, content) == " " \o key \o "=" \o Quoted(content)
LOCAL Division(identifier, settings, inside) == Block("<div" \o Setting("id", identifier) \o settings \o ">", inside, "</div>")
LOCAL Classes(default, others) == Setting("class", default \o " " \o Join(others, " "))

HTMLDocument(head, content, scripts) == Block("<!DOCTYPE html>", <<"<html>", head, content, Lines(scripts)>>, "</html>")
HTMLClass(selector, declarations) == Block(selector \o " {", declarations, "}")
HTMLAttribute(property, content) == property \o ": " \o content \o ";"
HTMLDefaultStyle ==
    LET Rule(selector, property, content) == HTMLClass(selector, <<HTMLAttribute(property, content)>>)
    IN Lines(<<Rule(".default_grid", "display", "grid"),
               Rule(".default_box", "border", "1px solid black"),
               Rule(".default_circle", "border-radius", "50%")>>)
HTMLStyleSheet(rules) == Block("<style" \o Setting("type", "text/css") \o ">", <<HTMLDefaultStyle, Lines(rules)>>, "</style>")
HTMLScriptFile(address) == "<script" \o Setting("src", address) \o "></script>"
HTMLScript(statements) == Block("<script>", statements, "</script>")
HTMLLink(address, relation) == "<link" \o Setting("href", address) \o Setting("rel", relation) \o "/>"
HTMLHeader(caption, links, rules) ==
    LET encoding == "<meta" \o Setting("charset", "UTF-8") \o ">"
    IN Block("<head>", <<encoding, "<title>" \o caption \o "</title>", Lines(links), HTMLStyleSheet(rules)>>, "</head>")
HTMLBody(content) == Block("<body>", <<content>>, "</body>")

HTMLFrame(identifier, inside) == Division(identifier, "", inside)
HTMLGridContainer(identifier, classes, inside) == Division(identifier, Classes("default_grid", classes), inside)
HTMLBox(identifier, classes, style, inside) ==
    Division(identifier, Classes("default_box", classes) \o Setting("style", style), inside)
HTMLCircle(identifier, classes, style, inside) == HTMLBox(identifier, Cons("default_circle", classes), style, inside)
HTMLText(identifier, content) == Block("<span" \o Setting("id", identifier) \o ">", <<content>>, "</span>")
HTMLSVG(identifier, box, style, drawing) ==
    LET settings == Setting("id", identifier) \o Setting("viewBox", box) \o Setting("style", style)
    IN Block("<svg" \o settings \o ">", <<drawing>>, "</svg>")
HTMLSize(wide, high) == HTMLAttribute("width", wide) \o " " \o HTMLAttribute("height", high)
HTMLNewLine == "<br>"
HTMLFlexCenterAttributes ==
    Lines(<<HTMLAttribute("display", "flex"), HTMLAttribute("align-items", "center"), HTMLAttribute("justify-content", "center")>>)

\* Scripts. A line between two elements is drawn by the LeaderLine library.
LOCAL Element(identifier) == "document.getElementById(" \o Quoted(identifier) \o ")"
HTMLJSLineElems(source, target) == Element(source) \o ", " \o Element(target)
LOCAL Leader(source, target, look) == "new LeaderLine(" \o HTMLJSLineElems(source, target) \o ", " \o look \o "})"
LOCAL Look(colour, thickness) == "{color: '" \o colour \o "', size: " \o thickness
HTMLJSLine(source, target, colour, thickness) == Leader(source, target, Look(colour, thickness))
HTMLJSLineDash(source, target, colour, thickness) == Leader(source, target, " " \o Look(colour, thickness) \o ", dash: true")
HTMLJSKeyListener(handlers) ==
    Block("window.onkeyup = function(event) {", <<"let key = event.key.toUpperCase();", Lines(handlers)>>, "}")
HTMLJSNavigationKey(pressed, address) ==
    Block("if(key == '" \o pressed \o "'){", <<"window.location.replace(" \o Quoted(address) \o ");">>, "}")
====
