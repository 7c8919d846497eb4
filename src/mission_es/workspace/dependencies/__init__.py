"""What a project needs in order to run, besides its commit, and how a private copy gets it.

discovery         finds the owner's installed dependencies, generated files and agent instructions
inventory         holds all that is found, once for a mission
provisioning      puts it on top of a copy, so that nothing written there reaches the owner
relocation        points it at the copy, where that can't be mounted at the project's own path
worktrees         points it away from the repository's other checkouts
installed_copies  keeps what was installed from the project's own files in step with the commit
entry_points      does the same for Python's console scripts and plug-ins
generated         says which generated files are stale for a commit
origins           finds what each is made from, and how
recipes           reads the Makefile rules, scripts and settings that tell of that
builds            says which build output is still valid, and how to make the rest again
installs          says what to run when the work declares other dependencies than its base
manifests         knows each package manager's files and commands
requirements      reads Python's manifests
removed           says which Python packages to uninstall
shared_python     hides them, and takes installs, where the copy may not change the Python itself
installers        says which lock files the owner has not installed from
patches           does so for a changed patch or archive of a Node package
"""
