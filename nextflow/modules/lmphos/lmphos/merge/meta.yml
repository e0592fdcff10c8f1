name: lmphos_merge
description: Merge the sites that mass spectrometry found with the predictions
keywords:
  - phosphorylation
  - proteomics
  - sites
  - localization
tools:
  - lmphos:
      description: Phosphosite prediction, merged with the sites that mass spectrometry found
      doi: no DOI available
      licence:
        - Apache-2.0
      identifier: ''
input:
  - - meta:
        type: map
        description: Groovy map that names the study, such as `[ id:'liver' ]`
    - results:
        type: file
        description: Search results, the PSMs from `lmphos/rescore`, or both. A file whose PSMs are among
          the rescored ones counts once
        ontologies: []
  - - meta2:
        type: map
        description: Groovy map that names the FASTA, such as `[ id:'human' ]`
    - fasta:
        type: file
        description: The proteins that were searched; may be compressed
        pattern: '*.{fasta,fa,faa}{,.gz,.xz}'
        ontologies:
          - edam: http://edamontology.org/format_1929
  - - meta3:
        type: map
        description: Groovy map that names the FASTA, such as `[ id:'human' ]`
    - predictions:
        type: file
        description: Every shard from `lmphos/predict`. With `[]`, the default model predicts what is
          needed, on the CPU
        pattern: '*.parquet'
        ontologies: []
output:
  sites:
    - - meta:
          type: map
          description: Groovy map that names the study, such as `[ id:'liver' ]`
      - ${prefix}.sites.parquet:
          type: file
          description: One row for each S, T and Y of the proteins with accepted evidence
          pattern: '*.sites.parquet'
          ontologies: []
  evidence:
    - - meta:
          type: map
          description: Groovy map that names the study, such as `[ id:'liver' ]`
      - ${prefix}.evidence.parquet:
          type: file
          description: One row for each accepted PSM and candidate site
          pattern: '*.evidence.parquet'
          ontologies: []
  versions_lmphos:
    - - ${task.process}:
          type: string
          description: The name of the process
      - lmphos:
          type: string
          description: The name of the tool
      - lmphos --version | sed 's/lmphos //':
          type: eval
          description: The command that gives the tool's version
  confident_sites:
    - - meta:
          type: map
          description: Groovy map that names the study, such as `[ id:'liver' ]`
      - ${prefix}.confident_sites.tsv:
          type: file
          description: One row for each site group that passes the site FDR
          pattern: '*.confident_sites.tsv'
          ontologies:
            - edam: http://edamontology.org/format_3475 # TSV
topics:
  versions:
    - - ${task.process}:
          type: string
          description: The name of the process
      - lmphos:
          type: string
          description: The name of the tool
      - lmphos --version | sed 's/lmphos //':
          type: eval
          description: The command that gives the tool's version
authors:
  - lmphos contributors
maintainers:
  - lmphos contributors
