#let report = json(bytes(sys.inputs.contents))
#let grey = rgb("#555555")
#let colours = (accept: rgb("#1b7a3d"), review: rgb("#a85f00"), reject: rgb("#b3261e"))

// A long name or digest has no spaces, and must still wrap.
#show regex("[^\\s]{28,}"): word => word.text.clusters().map(box).join()

#show regex("--[a-z0-9-]+"): box // a flag stays on one line
#set document(title: "Inspection of " + report.files)
#set text(font: "DejaVu Sans", size: 8.5pt, hyphenate: false)
#set page(paper: "a4", margin: (x: 16mm, top: 16mm, bottom: 20mm), footer: context {
  set text(size: 7pt, fill: grey)
  grid(
    columns: (1fr, auto),
    gutter: 8mm,
    block(height: 7pt, clip: true, outset: (y: 2pt), report.files),
    [eddyscope #report.version, page #counter(page).display("1 of 1", both: true)],
  )
})
#show heading: set text(size: 10.5pt)

#let small(words) = text(size: 7.5pt, fill: grey, words)
#let barred(colour, fill, body) = block(
  width: 100%, inset: 6pt, fill: fill, stroke: (left: 3pt + colour), breakable: false, body,
)

#let words(it) = {
  if it.tone == "note" { barred(rgb("#c77700"), rgb("#fff6e5"), it.text) }
  else if it.tone == "tip" { barred(rgb("#2a6fb0"), rgb("#eef5fc"), it.text) }
  else if it.tone == "small" { par(small(it.text)) }
  else { par(it.text) }
}

#let cell(it) = table.cell(colspan: it.span, breakable: false, {
  if it.strong { strong(it.text) } else { it.text }
  if it.below != "" { linebreak(); small(it.below) }
})

#let tabled(it) = {
  let headed = it.head.len() > 0
  set text(size: 7.5pt) if headed
  show table.cell.where(x: 0): set text(fill: grey) if not headed
  table(
    columns: if it.name == "indications" { (auto, 2.6fr, 1.6fr, 1.2fr, 1.8fr, 2.1fr, 1.4fr, 1.1fr) }
      else if headed { it.head.map(_ => 1fr) } else { (36mm, 1fr) },
    inset: (x: 3pt, y: 4pt),
    stroke: (_, y) => (bottom: if headed and y == 0 { 1pt } else { 0.4pt + luma(200) }),
    ..if headed { (table.header(..it.head.map(strong)),) },
    ..it.rows.flatten().map(cell),
  )
}

#let figures(it) = for row in it.figures.chunks(it.columns) {
  block(breakable: false, grid(
    columns: (1fr,) * it.columns, gutter: 4mm, align: bottom,
    ..row.map(((title, svg)) => { title; v(3pt, weak: true); image(bytes(svg), format: "svg", width: 100%) }),
  ))
}

#small("Inspection of " + report.files)
#block(above: 8pt, below: 10pt, text(size: 14pt, weight: "bold", report.verdict))
#if report.decision != none {
  let colour = colours.at(report.decision)
  barred(colour, colour.lighten(92%), {
    text(size: 11pt, weight: "bold", fill: colour, upper(report.decision)); h(8pt); report.decision_message
  })
}

#for part in report.parts {
  if part.title != "" { heading(part.title) }
  for it in part.blocks { (words: words, table: tabled, figures: figures).at(it.kind)(it) }
}

#block(breakable: false, above: 16pt, {
  heading[Signature]
  par(strong(if report.subject == "" { report.files } else { report.subject }))
  par(report.verdict + if report.decision != none { ". Decision: " + report.decision } + ".")
  if report.decision != none { par(report.decision_message) }
  grid(
    columns: (2fr, 1fr, 2fr), column-gutter: 8mm, row-gutter: 4pt, align: bottom,
    ..report.to_sign.values().map(line => grid.cell(stroke: (bottom: 0.6pt), inset: (top: 26pt, bottom: 4pt), line)),
    ..report.to_sign.keys().map(small),
  )
})
