name: lmphos_report
description: Write one HTML page that works offline, and MultiQC custom content
keywords:
  - phosphorylation
  - proteomics
  - report
  - multiqc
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
    - sites:
        type: file
        description: Sites from `lmphos/merge`, or predictions
        pattern: '*.parquet'
        ontologies: []
    - psms:
        type: file
        description: PSMs from `lmphos/rescore`, or `[]`
        pattern: '*.parquet'
        ontologies: []
    - candidates:
        type: file
        description: Candidates from `lmphos/prioritize`, or `[]`
        pattern: '*.parquet'
        ontologies: []
  - - meta2:
        type: map
        description: Groovy map that names the FASTA, such as `[ id:'human' ]`
    - fasta:
        type: file
        description: The proteins that were searched, or `[]`
        pattern: '*.{fasta,fa,faa}{,.gz,.xz}'
        ontologies:
          - edam: http://edamontology.org/format_1929
output:
  html:
    - - meta:
          type: map
          description: Groovy map that names the study, such as `[ id:'liver' ]`
      - ${prefix}.report.html:
          type: file
          description: The report
          pattern: '*.report.html'
          ontologies:
            - edam: http://edamontology.org/format_2331
  multiqc:
    - - meta:
          type: map
          description: Groovy map that names the study, such as `[ id:'liver' ]`
      - ${prefix}.report_*_mqc.json:
          type: file
          description: MultiQC custom content
          pattern: '*.report_*_mqc.json'
          ontologies:
            - edam: http://edamontology.org/format_3464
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
