name: lmphos_rescore
description: Rescore peptide-spectrum matches and their phosphate placements with the sequence prior
keywords:
  - phosphorylation
  - proteomics
  - rescoring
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
        description: One or more search results, in any format that lmphos reads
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
  psms:
    - - meta:
          type: map
          description: Groovy map that names the study, such as `[ id:'liver' ]`
      - ${prefix}.psms.parquet:
          type: file
          description: One row for each match
          pattern: '*.psms.parquet'
          ontologies: []
  pin:
    - - meta:
          type: map
          description: Groovy map that names the study, such as `[ id:'liver' ]`
      - ${prefix}.pin:
          type: file
          description: Percolator input, where `ext.args` has `--pin <prefix>.pin`
          pattern: '*.pin'
          ontologies: []
  mztab:
    - - meta:
          type: map
          description: Groovy map that names the study, such as `[ id:'liver' ]`
      - ${prefix}.mzTab:
          type: file
          description: mzTab, where `ext.args` has `--mztab <prefix>.mzTab`
          pattern: '*.mzTab'
          ontologies:
            - edam: http://edamontology.org/format_3681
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
