site_name: reafference
site_description: Simulate, fit and compare models of sensorimotor integration and adaptation
strict: true
use_directory_urls: false  # so that the site opens from a folder
hooks: [manual/hooks.py]
watch: [README.md, manual]
extra_css: [manual.css]

theme:
  name: readthedocs
  highlightjs: false  # the site needs no network
  navigation_depth: 2

markdown_extensions:
  - attr_list
  - toc: {permalink: true}
  - pymdownx.arithmatex: {generic: true}
  - pymdownx.highlight
  - pymdownx.superfences

validation:
  omitted_files: warn
  anchors: warn
  unrecognized_links: warn

# A page takes its title from its heading. One that is missing, here or in docs/, fails the build.
nav:
  - Home: index.md
  - Tutorials:
      - tutorial.md
      - own-models.md
  - How to:
      - installing.md
      - layouts.md
      - preparation.md
      - evidence.md
      - measures.md
      - fitting.md
      - uncertainty.md
      - groups.md
      - formulas.md
      - hierarchical.md
      - selection.md
      - planning.md
      - long-runs.md
      - results.md
      - reproduce.md
  - Reference:
      - Model gallery: [gallery.md]
      - trial-table.md
      - study-file.md
      - learners.md
      - rival-learners.md
      - localisation.md
      - causal-inference.md
      - arm.md
      - maps.md
      - equations.md
      - commands.md
      - api.md
      - glossary.md
  - Explanation:
      - choosing.md
      - likelihoods.md
      - architecture.md
      - benchmarks.md
      - manual.md
