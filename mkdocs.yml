# `make docs` builds the site into site/. It needs no network, and opens from the disk.
site_name: Tradewind
strict: true
use_directory_urls: false
hooks: [tools/site_hooks.py]
extra_css: [site.css]
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn
theme:
  name: material
  font: false
  palette: {primary: blue grey}
  features: [content.code.copy, navigation.footer, navigation.sections]
markdown_extensions:
  - admonition
  - tables
  - toc: {permalink: true}
  - pymdownx.arithmatex: {generic: true}
  - pymdownx.highlight
  - pymdownx.superfences
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            docstring_section_style: list
            heading_level: 3
            separate_signature: true
            show_root_heading: true
            show_signature_annotations: false
            show_source: false
nav:
  - index.md
  - Learn:
      - tutorial.md
      - glossary.md
  - The studies:
      - enso.md
      - enso-networks.md
      - pacemaker.md
      - dlesym.md
      - feedback.md
  - Your own data:
      - own-files.md
      - teleconnection.md
      - blocking.md
      - score.md
      - reader.md
      - add-a-source.md
      - pangeo-forge.md
      - emulators.md
  - Results:
      - store.md
      - reports.md
      - citing.md
  - Running the suite:
      - commands.md
      - configuration.md
      - sources.md
      - cmip6.md
      - updates.md
      - scheduler.md
      - slurm.md
      - deploy.md
      - operate.md
  - Reference:
      - reference/api.md
      - reference/commands.md
      - reference/settings.md
      - reference/variables.md
  - Evidence:
      - limits.md
      - validation.md
      - benchmarks.md
      - synthetic-world.md
  - The project:
      - changelog.md
      - contributing.md
      - architecture.md
      - Licence: licence.md
