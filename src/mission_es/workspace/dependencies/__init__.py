"""What a project needs in order to run, besides its commit, and how a private copy gets it.

discovery     finds the owner's installed dependencies, generated files and agent instructions
provisioning  puts them on top of a copy, so that nothing written there reaches the owner
relocation    points them at the copy, where it can't be mounted at the project's own path
manifests     says what to install when the work declares other dependencies than its base
"""
