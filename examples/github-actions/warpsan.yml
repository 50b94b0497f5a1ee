# Checks a CMake project's CUDA tests for memory errors, on a runner without a GPU.
#
# Copy this file to .github/workflows. Then set the repository variable WARPSAN_PACKAGE to anything
# that pip can install warpsan from: the URL of a wheel, or git+ and the URL of its repository.
name: warpsan

on: [push, pull_request]

permissions:
  contents: read

jobs:
  memory-check:
    runs-on: ubuntu-24.04
    container: nvidia/cuda:13.0.0-devel-ubuntu24.04
    timeout-minutes: 30
    steps:
      - name: Install the tools
        run: |
          apt-get update
          apt-get install --yes --no-install-recommends cmake git python3-venv

      - name: Install warpsan
        env:
          PACKAGE: ${{ vars.WARPSAN_PACKAGE }}
        run: |
          python3 -m venv /opt/warpsan
          /opt/warpsan/bin/pip install "${PACKAGE:?set the repository variable WARPSAN_PACKAGE}"
          echo /opt/warpsan/bin >>"$GITHUB_PATH"

      - uses: actions/checkout@v4

      # The CPU device needs PTX and the shared runtime. The two flags give source lines.
      - name: Build
        run: |
          cmake -S . -B build -DCMAKE_CUDA_ARCHITECTURES=90 \
            -DCMAKE_CUDA_FLAGS="-g -lineinfo"
          cmake --build build --parallel "$(nproc)"

      - name: Test under warpsan
        run: |
          warpsan --device cpu --html warpsan.html --sarif warpsan.sarif \
            ctest --test-dir build --output-on-failure --no-tests=error

      - name: Keep the report
        if: failure()
        uses: actions/upload-artifact@v4
        with:
          name: warpsan-report
          path: warpsan.*
          if-no-files-found: ignore
