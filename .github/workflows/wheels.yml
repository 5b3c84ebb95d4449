# Started by hand, this builds and tests. On a tag it also publishes. See "Release" in CONTRIBUTING.md.
name: Wheels

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  # One abi3 wheel serves every CPython from 3.11 on, but a free-threaded one needs its own.
  wheel:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, ubuntu-24.04-arm, macos-latest, macos-15-intel, windows-latest]
        python: ["3.11", "3.14t"]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - run: python .github/prepare_release.py "$GITHUB_REPOSITORY" "$GITHUB_REF_NAME"
      - uses: PyO3/maturin-action@v1
        with:
          args: >-
            --release --locked --compatibility pypi --out dist
            ${{ matrix.python == '3.14t' && '--interpreter python3.14t' || '' }}
          manylinux: "2_28"
      - name: Install the wheel and run the tests
        run: |
          git restore README.md pyproject.toml
          pip install "$(echo dist/*.whl)[test]"
          pytest -n auto --dist worksteal --ignore tests/test_docs.py
      - name: Test the core on this processor
        if: matrix.python == '3.11'
        run: cargo test --locked
      - uses: actions/upload-artifact@v7
        with:
          name: dist-${{ matrix.os }}-${{ matrix.python }}
          path: dist

  musl:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-latest, target: x86_64-unknown-linux-musl }
          - { os: ubuntu-24.04-arm, target: aarch64-unknown-linux-musl }
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v6
      - run: python3 .github/prepare_release.py "$GITHUB_REPOSITORY" "$GITHUB_REF_NAME"
      - uses: PyO3/maturin-action@v1
        with:
          target: ${{ matrix.target }}
          args: --release --locked --compatibility pypi --out dist
          manylinux: musllinux_1_2
      - name: Install the wheel on Alpine, and record self-play
        run: |
          docker run --rm --volume "$PWD/dist:/dist:ro" python:3.11-alpine sh -ec '
            pip install /dist/*.whl
            arimaa self-play --games 10 --out games
            arimaa info games'
      - uses: actions/upload-artifact@v7
        with:
          name: dist-${{ matrix.target }}
          path: dist

  sdist:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
      - name: Check that the tag is the version
        if: github.ref_type == 'tag'
        run: grep --fixed-strings --line-regexp "version = \"${GITHUB_REF_NAME#v}\"" Cargo.toml
      - run: python3 .github/prepare_release.py "$GITHUB_REPOSITORY" "$GITHUB_REF_NAME"
      - uses: PyO3/maturin-action@v1
        with:
          command: sdist
          args: --out dist
      - run: pipx run twine check --strict dist/*
      - uses: actions/upload-artifact@v7
        with:
          name: dist-source
          path: dist

  site:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: pip install ".[notebook,onnx,ray,rl,torch]" --requirement docs/site/requirements.txt
      - run: python docs/site/build.py
      - uses: actions/upload-pages-artifact@v4
        with:
          path: target/site/html

  # The index trusts this workflow and environment by name, so there is no token to keep.
  publish:
    if: github.event_name == 'push' && github.ref_type == 'tag'
    needs: [wheel, musl, sdist, site]
    runs-on: ubuntu-latest
    environment: pypi
    permissions:
      id-token: write
    steps:
      - uses: actions/download-artifact@v7
        with:
          pattern: dist-*
          merge-multiple: true
          path: dist
      - uses: pypa/gh-action-pypi-publish@release/v1

  publish-site:
    needs: publish
    runs-on: ubuntu-latest
    environment: github-pages
    permissions:
      id-token: write
      pages: write
    steps:
      - uses: actions/deploy-pages@v4
