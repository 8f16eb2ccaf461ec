exports_files(["gcc.BUILD.in"])
