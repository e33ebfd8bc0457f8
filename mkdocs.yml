site_name: eddyscope
site_dir: out/manual
strict: true
use_directory_urls: false  # so that the pages open from a folder
theme:
  name: readthedocs
  highlightjs: false  # it would come from the network
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn
exclude_docs: |
  results/*/work/
  results/*/figures/
markdown_extensions:
  - toc:
      permalink: true
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            filters: ["!^_", "^__init__$"]
            show_root_heading: true
            show_source: false
            show_if_no_docstring: true
            show_signature_annotations: true
nav:
  - Start: index.md
  - Tutorials:
      - first-inspection.md
      - first-operator.md
  - Inspection:
      - recording.md
      - inspection.md
      - sizing.md
      - decisions.md
      - head-checks.md
      - heating.md
      - findings.md
      - materials.md
      - models.md
      - accuracy.md
      - calibration.md
      - pod.md
      - glossary.md
  - Simulation:
      - simulation.md
      - datasets.md
      - physics.md
      - validation.md
  - Operators:
      - training.md
      - own-model.md
      - operators.md
      - speed.md
      - benchmarks.md
      - results.md
  - Tables of results:
      - Aletheia: results/aletheia/tables.md
      - Burgers: results/burgers/tables.md
      - Burgers, a longer run: results/burgers-long/tables.md
      - Darcy: results/darcy/tables.md
      - Navier-Stokes: results/navier-stokes/tables.md
  - Reference:
      - choosing.md
      - cluster.md
      - formats.md
      - keeping.md
      - python.md
      - api.md
      - architecture.md
