include { LMPHOS_PREDICT    } from '../../../modules/lmphos/lmphos/predict/main'
include { LMPHOS_RESCORE    } from '../../../modules/lmphos/lmphos/rescore/main'
include { LMPHOS_MERGE      } from '../../../modules/lmphos/lmphos/merge/main'
include { LMPHOS_PRIORITIZE } from '../../../modules/lmphos/lmphos/prioritize/main'
include { LMPHOS_REPORT     } from '../../../modules/lmphos/lmphos/report/main'

workflow RESULTS_PREDICT_MERGE_LMPHOS {
    take:
    ch_results // channel: [ val(meta), path(result) ]; those with the same meta.id are one study
    ch_fasta   // channel: [ val(meta), path(fasta) ], one item
    ch_model   // channel: [ val(meta), path(model) ], one item; [ [:], [] ] for the default model
    n_shards   // integer

    main:
    // Value channels serve every study. A queue would be used up by the first.
    ch_one_fasta = ch_fasta.toList().map { items -> onlyItem(items, 'FASTA') }
    ch_one_model = ch_model.toList().map { items -> onlyItem(items, 'model') }

    ch_shards = ch_one_fasta.flatMap { meta, fasta ->
        (1..n_shards).collect { part -> [meta, fasta, "${part}/${n_shards}".toString()] }
    }
    LMPHOS_PREDICT(ch_shards, ch_one_model)

    // Nothing goes on without every shard. Their order is fixed, so that -resume finds its cache.
    ch_predictions = LMPHOS_PREDICT.out.predictions
        .groupTuple(size: n_shards)
        .map { meta, shards -> [meta, shards.toSorted { shard -> shard.name }] }
        .first()

    // Files may arrive in any order, which must not change a study's numbers.
    ch_studies = ch_results
        .map { meta, result -> [meta.id, meta, result] }
        .groupTuple()
        .map { _id, metas, results ->
            def shared = metas[0].findAll { key, value -> metas.every { meta -> meta[key] == value } }
            [shared, results.flatten().toSorted { result -> [result.name, result].join(' ') }]
        }
    LMPHOS_RESCORE(ch_studies, ch_one_fasta, ch_predictions)

    // A table of sites has no PSMs, so the original files go to `merge` as well.
    ch_rescored = LMPHOS_RESCORE.out.psms
        .join(ch_studies)
        .map { meta, psms, results -> [meta, [psms] + results] }
    LMPHOS_MERGE(ch_rescored, ch_one_fasta, ch_predictions)

    LMPHOS_PRIORITIZE(LMPHOS_MERGE.out.sites, ch_one_fasta)

    ch_tables = LMPHOS_MERGE.out.sites
        .join(LMPHOS_RESCORE.out.psms)
        .join(LMPHOS_PRIORITIZE.out.candidates)
    LMPHOS_REPORT(ch_tables, ch_one_fasta)

    ch_versions = LMPHOS_PREDICT.out.versions_lmphos.mix(
        LMPHOS_RESCORE.out.versions_lmphos,
        LMPHOS_MERGE.out.versions_lmphos,
        LMPHOS_PRIORITIZE.out.versions_lmphos,
        LMPHOS_REPORT.out.versions_lmphos,
    )

    emit:
    predictions = ch_predictions                   // channel: [ val(meta), [ path(shard) ] ]
    psms        = LMPHOS_RESCORE.out.psms          // channel: [ val(meta), path(parquet) ]
    sites       = LMPHOS_MERGE.out.sites           // channel: [ val(meta), path(parquet) ]
    evidence    = LMPHOS_MERGE.out.evidence        // channel: [ val(meta), path(parquet) ]
    candidates  = LMPHOS_PRIORITIZE.out.candidates // channel: [ val(meta), path(parquet) ]
    html        = LMPHOS_REPORT.out.html           // channel: [ val(meta), path(html) ]
    multiqc     = LMPHOS_REPORT.out.multiqc        // channel: [ val(meta), [ path(json) ] ]
    versions    = ch_versions                      // channel: [ val(process), val(tool), val(version) ]
    confident_sites = LMPHOS_MERGE.out.confident_sites // channel: [ val(meta), path(tsv) ]
    rescored    = ch_rescored                      // channel: [ val(meta), [ path(psms), path(result)... ] ]
}

def onlyItem(items, what) {
    if (items.size() != 1) {
        error("lmphos needs one ${what} for all studies, and was given ${items.size()}")
    }
    return items[0]
}
