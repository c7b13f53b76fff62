site_name: Obverse
theme:
  name: readthedocs
  highlightjs: false
nav:
  - Overview: index.md
  - Tutorial: tutorial.md
  - Guides:
      - priors.md
      - compare.md
      - own-work.md
      - exact-models.md
      - estimate.md
      - reports.md
      - bambi.md
      - log-density.md
      - calibrate.md
      - ab-test.md
      - scale.md
  - Reference:
      - commands.md
      - files.md
      - pictures.md
      - api.md
  - Methods:
      - models.md
      - verdict.md
      - formulas.md
      - groups.md
      - nuts.md
      - benchmarks.md
  - Architecture: architecture.md
  - Contributing: contributing.md
validation:
  anchors: warn
  omitted_files: warn
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: numpy
            docstring_options:
              warn_missing_types: false
            heading_level: 3
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            merge_init_into_class: true
            filters: ["!^_", "!^(blocks|coordinates|probes|log_density|independent_scores|broken_constraint|rounding|draw|log_normaliser|from_log_density)$"]
