// Prints what becomes of each sheet in a folder, so that one start of the engine serves many cases.

include { readSampleSheet } from '../subworkflows/local/sample_sheet'

workflow {
    def outcomes = files("${params.sheets}/*.sheet").collectEntries { sheet -> [sheet.baseName, outcomeOf(sheet)] }
    file(params.outcomes).text = groovy.json.JsonOutput.toJson(outcomes)
}

def outcomeOf(sheet) {
    try {
        return readSampleSheet(sheet).collect { meta, result -> [meta.id, result.name] }
    }
    catch (Exception refusal) {
        return (refusal.cause ?: refusal).message
    }
}
