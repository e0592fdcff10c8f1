// The sample sheet, checked against assets/schema_input.json, as a list of [ meta, result ].

def readSampleSheet(sheet) {
    def schema = new groovy.json.JsonSlurper().parseText(file("${moduleDir}/../../assets/schema_input.json", glob: false).text).items
    def rule = schema['properties'].study
    def lines = sheet.getText('UTF-8').replace('\uFEFF', '').readLines()

    // The header is the first line that has both names, and it shows the separator.
    def start = lines.findIndexOf { line -> separatorOf(line, schema.required) }
    if (start < 0) {
        error("${sheet.name}: no header with the columns ${schema.required.join(' and ')}; save the sheet as CSV or TSV, in UTF-8")
    }
    def separator = separatorOf(lines[start], schema.required)
    def header = cellsOf(lines[start].toLowerCase(), separator)
    if (schema.required.any { column -> header.count(column) > 1 }) {
        error("${sheet.name}, line ${start + 1}: a column is named twice")
    }

    def rows = []
    lines.eachWithIndex { line, index ->
        def place = "${sheet.name}, line ${index + 1}"
        def cells = index > start ? cellsOf(line, separator) : []
        if (cells.any()) {
            def study = cells[header.indexOf('study')]
            def name = cells[header.indexOf('results')]
            if (cells.drop(header.size()).any()) {
                error("${place}: more cells than columns; give each file a row of its own, and quote a name that holds the separator")
            }
            if (!study || !name) {
                error("${place}: the ${study ? 'results' : 'study'} cell is empty")
            }
            if (!study.matches(rule.pattern)) {
                error("${place}: ${rule.errorMessage}; '${study}' does not")
            }
            def result = stageable(locate(name, sheet, place), place)
            def alike = rows.findAll { row -> row[0].id.equalsIgnoreCase(study) }
            if (alike && alike[0][0].id != study) {
                error("${place}: the studies '${alike[0][0].id}' and '${study}' differ only in letter case")
            }
            if (alike.any { row -> row[1] == result }) {
                error("${place}: ${name} is listed twice for the study ${study}")
            }
            rows.add([[id: study], result])
        }
    }
    if (!rows) {
        error("${sheet.name}: the sheet has no rows")
    }
    return rows
}

// Nextflow links each input with a shell command, in which it does not quote these characters.
def stageable(path, place) {
    def text = path.toString()
    if (text =~ /[$*?{}]/) {
        error("${place}: Nextflow cannot stage a path with any of \$ * ? { } in it; rename ${text}")
    }
    if (text.contains('[') && text.contains(']') && files(text, type: 'any').any { match -> match != path }) {
        error("${place}: Nextflow would read the brackets in ${text} as a pattern, and stage another file; rename it")
    }
    return path
}

// A relative path starts at the sheet's folder, or at the folder where the run was launched.
def locate(name, sheet, place) {
    def places = [file(name, glob: false)]
    if (!name.contains('://')) {
        places.add(sheet.parent.resolve(name))
    }
    def found = places.findAll { path -> path.exists() }.collect { path -> path.normalize() }.unique()
    if (!found) {
        error("${place}: no such file: ${name}")
    }
    if (found.collect { path -> found.size() > 1 ? path.toRealPath() : path }.unique().size() > 1) {
        error("${place}: ${name} is both beside the sheet and in the launch folder; give its whole path")
    }
    return found[0]
}

def separatorOf(line, columns) {
    return [',', '\t', ';'].find { separator -> cellsOf(line.toLowerCase(), separator).containsAll(columns) }
}

// Splits at the separators that an even number of quotes follow.
def cellsOf(line, separator) {
    def cells = line.split(separator + '(?=(?:[^"]*"[^"]*")*[^"]*$)', -1)
    return cells.collect { cell -> cell.trim().replaceFirst('^"(.*)"$', '$1').replace('""', '"').trim() }
}
