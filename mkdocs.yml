site_name: carrace-gym
site_description: Fast, exact Gymnasium environments for car racing
strict: true
hooks: [baselines/site.py]
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn
not_in_nav: /repository/

theme:
  name: material
  font: false  # so that the pages ask no other host for anything
  features: [navigation.sections, navigation.footer, content.code.copy, search.highlight]
  palette: { primary: black, accent: red }
extra_css: [site.css]
extra:
  polyfills: [iframe-worker.js]  # from the hook; under another name, `offline` would fetch its own

markdown_extensions:
  - pymdownx.superfences
  - pymdownx.highlight
  - toc: { permalink: true, toc_depth: 2 }

plugins:
  - search
  - offline  # so that the pages also open from disk
  - mkdocstrings:
      handlers:
        python:
          options:
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_bases: false
            separate_signature: true
            merge_init_into_class: true
            members_order: source
            filters: ["!^_"]
            docstring_section_style: list
            # One line of a docstring can describe several arguments.
            docstring_options: { warnings: false, returns_multiple_items: false, returns_named_value: false }

nav:
  - Home: index.md
  - first-hour.md
  - Guides:
      - guides/stable-baselines3.md
      - guides/your-own-reward.md
      - guides/evolve.md
      - guides/benchmark.md
      - guides/pixels.md
      - guides/compare.md
      - guides/class-tournament.md
      - guides/circuits.md
      - guides/opponents.md
      - guides/scale-out.md
  - Reference:
      - reference/environments.md
      - reference/circuits.md
      - reference/rules.md
      - reference/agents.md
      - reference/extending.md
      - reference/training.md
      - reference/comparing.md
      - reference/playing.md
      - reference/adaptive.md
      - reference/humanlike.md
      - reference/diversity.md
      - reference/imitation.md
      - reference/ensembles.md
      - reference/commands.md
      - reference/api.md
      - reference/formats.md
      - reference/architecture.md
      - Changelog: repository/CHANGELOG.md
  - Results and the papers:
      - results/benchmark.md
      - results/index.md
      - results/circuits.md
      - results/adaptive.md
      - results/humanlike.md
      - results/diversity.md
      - results/imitation.md
      - results/decision.md
      - results/controllers.md
      - results/papers.md
