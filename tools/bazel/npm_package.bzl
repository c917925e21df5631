"""One package's files, from the registry that npm is set up with. None of its scripts is run."""

def _npm_package(context):
    if not context.which("npm"):
        fail("there is no npm: run tools/install-packages.sh build")
    wanted = "{}@{}".format(context.attr.package, context.attr.version)
    packed = context.execute(["npm", "pack", "--silent", "--prefer-offline", "--ignore-scripts", wanted])
    if packed.return_code != 0:
        fail("npm cannot get {}: {}".format(wanted, packed.stderr))
    archive = packed.stdout.strip()
    if not context.execute(["sha256sum", archive]).stdout.startswith(context.attr.sha256):
        fail("{} has another checksum than WORKSPACE says".format(wanted))
    context.extract(archive, stripPrefix = "package")
    context.file("BUILD", 'exports_files(glob(["dist/*", "LICENSE"]))')

npm_package = repository_rule(
    implementation = _npm_package,
    attrs = {
        "package": attr.string(mandatory = True),
        "sha256": attr.string(mandatory = True),
        "version": attr.string(mandatory = True),
    },
)
