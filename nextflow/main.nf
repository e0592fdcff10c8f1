#!/usr/bin/env nextflow

include { LMPHOS_COMPARE                        } from './modules/lmphos/lmphos/compare/main'
include { LMPHOS_DOWNLOADMODEL                  } from './modules/lmphos/lmphos/downloadmodel/main'
include { LMPHOS_QUANTIFY                       } from './modules/lmphos/lmphos/quantify/main'
include { RESULTS_PREDICT_MERGE_LMPHOS          } from './subworkflows/lmphos/results_predict_merge_lmphos/main'
include { checkParameters ; describeParameters  } from './subworkflows/local/parameters'
include { readContrasts                         } from './subworkflows/local/parameters'
include { readSampleSheet ; stageable           } from './subworkflows/local/sample_sheet'

workflow {
    if (params.help) {
        log.info(describeParameters())
    }
    else {
        LMPHOS()
    }
}

workflow LMPHOS {
    // These run to their end before any task is submitted.
    checkParameters(params)
    def rows = readSampleSheet(file(params.input, glob: false))
    def fasta = stageable(file(params.fasta, glob: false), '--fasta')
    def contrasts = readContrasts()
    def design = optionalTable('design')
    def proteome = [[id: 'proteome'], optionalTable('proteome'), optionalTable('proteome_design')]

    // As on the command line, a name wins over a folder of that name.
    def model = params.model.toString()
    def ch_versions = channel.empty()
    def ch_model = channel.empty()
    if (model.toLowerCase() in ['compact', 'esm2', 'lmphossite', 'lmphossite-esm2']) {
        LMPHOS_DOWNLOADMODEL([[id: model.toLowerCase()], model.toLowerCase()])
        ch_model = LMPHOS_DOWNLOADMODEL.out.model
        ch_versions = LMPHOS_DOWNLOADMODEL.out.versions_lmphos
    }
    else {
        def folder = stageable(file(model, glob: false), '--model')
        if (!folder.isDirectory()) {
            error("--model: ${model} is neither a model folder nor the name of a model to download")
        }
        ch_model = channel.value([[id: folder.name], folder])
    }

    RESULTS_PREDICT_MERGE_LMPHOS(
        channel.fromList(rows),
        channel.value([[id: 'proteins'], fasta]),
        ch_model,
        params.shards as Integer,
    )

    LMPHOS_QUANTIFY(RESULTS_PREDICT_MERGE_LMPHOS.out.rescored, [[id: 'proteins'], fasta], [[id: 'design'], design])
    if (contrasts) {
        LMPHOS_COMPARE(LMPHOS_QUANTIFY.out.quantities, [[id: 'design'], design, contrasts], proteome)
        ch_versions = ch_versions.mix(LMPHOS_COMPARE.out.versions_lmphos)
    }

    ch_versions
        .mix(RESULTS_PREDICT_MERGE_LMPHOS.out.versions, LMPHOS_QUANTIFY.out.versions_lmphos)
        .map { process, tool, version -> "${process.tokenize(':').last()}:\n  ${tool}: ${version}" }
        .mix(channel.of("Workflow:\n  Nextflow: ${nextflow.version}"))
        .map { entry -> entry.toString() }
        .unique()
        .collectFile(name: 'software_versions.yml', storeDir: "${params.outdir}/pipeline_info", sort: true, newLine: true)
}

def optionalTable(name) {
    return params[name] ? stageable(file(params[name], glob: false), "--${name}") : []
}
