name: results_predict_merge_lmphos
description: Predict a FASTA once, in parallel shards; then rescore, merge, prioritize and report each
  study
keywords:
  - phosphorylation
  - proteomics
  - prediction
  - localization
components:
  - lmphos/predict
  - lmphos/rescore
  - lmphos/merge
  - lmphos/prioritize
  - lmphos/report
input:
  - ch_results:
      type: file
      description: '[ val(meta), path(result) ]. Results with the same meta.id are one study, which keeps
        the keys of meta that they agree on'
  - ch_fasta:
      type: file
      description: '[ val(meta), path(fasta) ], one item. The proteins that were searched'
  - ch_model:
      type: directory
      description: '[ val(meta), path(model) ], one item. [ [:], [] ] stands for the default model'
  - n_shards:
      type: integer
      description: How many parts of the FASTA are predicted side by side
output:
  - predictions:
      type: file
      description: '[ val(meta), [ path(shard) ] ], once'
  - psms:
      type: file
      description: '[ val(meta), path(psms.parquet) ], for each study'
  - sites:
      type: file
      description: '[ val(meta), path(sites.parquet) ], for each study'
  - evidence:
      type: file
      description: '[ val(meta), path(evidence.parquet) ], for each study'
  - confident_sites:
      type: file
      description: '[ val(meta), path(confident_sites.tsv) ], for each study'
  - rescored:
      type: file
      description: '[ val(meta), [ path(psms.parquet), path(result)... ] ], for each study: the input of `lmphos/quantify`'
  - candidates:
      type: file
      description: '[ val(meta), path(candidates.parquet) ], for each study'
  - html:
      type: file
      description: '[ val(meta), path(report.html) ], for each study'
  - multiqc:
      type: file
      description: '[ val(meta), [ path(json) ] ], MultiQC custom content for each study'
  - versions:
      type: list
      description: '[ val(process), val(tool), val(version) ], as in the `versions` topic'
authors:
  - lmphos contributors
maintainers:
  - lmphos contributors
