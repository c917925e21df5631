"""A header of library headers that GCC has parsed beforehand. .bazelrc forces it on the sources."""

load("@bazel_tools//tools/cpp:toolchain_utils.bzl", "find_cpp_toolchain")

def _compile(ctx, toolchain, header):
    features = cc_common.configure_features(ctx = ctx, cc_toolchain = toolchain)
    options = ctx.fragments.cpp
    variables = cc_common.create_compile_variables(
        feature_configuration = features,
        cc_toolchain = toolchain,
        user_compile_flags = options.copts + options.cxxopts + ctx.attr.copts,
        use_pic = toolchain.needs_pic_for_dynamic_libraries(feature_configuration = features) and
                  "-fno-pie" not in options.copts,
    )
    flags = cc_common.get_memory_inefficient_command_line(
        feature_configuration = features,
        action_name = "c++-compile",
        variables = variables,
    )
    parsed = ctx.actions.declare_file(header.basename + ".gch")
    ctx.actions.run(
        executable = toolchain.compiler_executable,
        arguments = flags + ["-x", "c++-header", header.path, "-o", parsed.path],
        inputs = depset([header], transitive = [toolchain.all_files]),
        outputs = [parsed],
        use_default_shell_env = True,
        progress_message = "Precompiling " + header.short_path,
    )
    return parsed

def _precompiled_header(ctx):
    toolchain = find_cpp_toolchain(ctx)
    header = ctx.actions.declare_file(ctx.label.name + ".h")
    if "clang" in toolchain.compiler_executable:
        # So Clang's builds show whether each file includes what it needs.
        ctx.actions.write(header, "")
        files = [header]
    else:
        ctx.actions.write(header, "".join(["#include <%s>\n" % name for name in ctx.attr.includes]))
        files = [header, _compile(ctx, toolchain, header)]
    context = cc_common.create_compilation_context(headers = depset(files))
    return [CcInfo(compilation_context = context)]

precompiled_header = rule(
    implementation = _precompiled_header,
    attrs = {
        "copts": attr.string_list(doc = "Those that .bazelrc adds for the sources. With others, GCC parses the text."),
        "includes": attr.string_list(),
        "_cc_toolchain": attr.label(default = "@bazel_tools//tools/cpp:current_cc_toolchain"),
    },
    fragments = ["cpp"],
    toolchains = ["@bazel_tools//tools/cpp:toolchain_type"],
)
