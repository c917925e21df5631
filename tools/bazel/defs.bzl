"""Build macros that the project's packages share."""

def embedded_text(name, src, symbol, **attributes):
    """A library that defines `const char* const tracerd::SYMBOL`, the text of `src`."""
    native.genrule(
        name = name + "_source",
        srcs = [src],
        outs = [name + ".cc"],
        cmd = """{{
            printf 'namespace tracerd {{ extern const char* const {0} = R"embedded('
            cat $<
            echo ')embedded"; }}'
        }} >$@""".format(symbol),
    )
    native.cc_library(name = name, srcs = [name + ".cc"], **attributes)

def cc_proto(name, src, imports = [], deps = [], **attributes):
    """libprotobuf's classes for one .proto file."""
    stem = src[:-len(".proto")]
    native.genrule(
        name = name + "_source",
        srcs = [src] + imports,
        outs = [stem + ".pb.h", stem + ".pb.cc"],
        cmd = "protoc -I. --cpp_out=$(GENDIR) $(location {})".format(src),
    )
    native.cc_library(
        name = name,
        srcs = [stem + ".pb.cc"],
        hdrs = [stem + ".pb.h"],
        copts = ["-Os", "-w"],
        deps = deps + ["//tools/system:protobuf"],
        **attributes
    )
