site_name: seston
site_description: Turn images of aquatic life into counts that an ecologist can defend.
site_dir: build/site
hooks: [scripts/site_hooks.py]

theme:
  name: material
  font: false # The default fonts come from Google's servers.
  palette: {primary: teal}
  features: [content.code.copy, navigation.sections]

markdown_extensions: [pymdownx.highlight, pymdownx.superfences, {toc: {permalink: true}}]

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            heading_level: 3
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_if_no_docstring: true
            separate_signature: true

validation: {anchors: warn, omitted_files: warn}

nav:
  - index.md
  - Tutorials:
      - IFCB to OBIS: tutorials/monitoring.md
      - A film with no labels: tutorials/microscope.md
      - Starfish on a transect: tutorials/reef.md
      - Comparing methods: tutorials/comparing.md
      - Boxes to a described CLIP: tutorials/microalgae.md
  - Guides:
      - training.md
      - classifying.md
      - video.md
      - reviewing.md
      - datasets.md
      - counting.md
      - auditing.md
      - evaluating.md
      - exports.md
      - Archives: archives.md
  - Instruments: [instruments/ifcb.md, instruments/flowcam.md, instruments/ecotaxa.md]
  - Methods:
      - north-sea-flowcam.md
      - methods/mdfa.md
      - methods/clip.md
      - methods/fusion.md
      - methods/coop.md
      - methods/timm.md
      - methods/detector.md
  - Reference: [commands.md, python.md, formats.md, limits.md, benchmarks.md, credits.md, architecture.md]
