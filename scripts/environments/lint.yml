channels:
  - conda-forge
  - nodefaults
dependencies:
  - clang-tools 22.* # The first whose clang-tidy skips system headers, which makes it four times as fast.
  - clang-22 22.* # Has the compiler's own headers, which clang-tidy needs.
