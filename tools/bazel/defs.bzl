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
    native.cc_library(name = name, srcs = [name + ".cc"], deps = ["//tools/precompiled"], **attributes)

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

def embedded_bpf(name, src, hdrs, symbol, **attributes):
    """A library that defines `const std::string_view tracerd::SYMBOL`, `src` compiled for BPF."""
    native.genrule(
        name = name + "_source",
        srcs = [src] + hdrs,
        outs = [name + ".cc"],
        # BTF comes only with -g, and the rest of what that adds is stripped.
        cmd = """
            object=$(@D)/{name}.o
            clang -target bpf -O2 -g -Wall -Werror -I. -idirafter /usr/include/$$(gcc -print-multiarch) \\
                -fdebug-compilation-dir=. -c $(location {src}) -o $$object
            $$(clang -print-prog-name=llvm-strip) --strip-debug $$object
            {{
                echo '#include <string_view>'
                echo 'alignas(8) static constexpr char kBytes[] ='
                od -An -v -to1 $$object | sed 's/ /\\\\/g; s/.*/"&"/'
                echo '; namespace tracerd {{'
                echo 'extern constexpr std::string_view {symbol}(kBytes, sizeof(kBytes) - 1); }}'
            }} >$@""".format(name = name, src = src, symbol = symbol),
    )
    native.cc_library(name = name, srcs = [name + ".cc"], deps = ["//tools/precompiled"], **attributes)
