def per_backend(name, backends):
    for backend in backends:
        native.filegroup(name = name + "_" + backend, tags = [backend])
