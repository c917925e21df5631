// A .proto file that is read at run time, so that several versions of it can be used in one
// program.

#ifndef TRACERD_TEST_RELEASES_PROTO_FILE_H_
#define TRACERD_TEST_RELEASES_PROTO_FILE_H_

#include <google/protobuf/compiler/importer.h>

#include <stdexcept>
#include <string>

namespace tracerd {

class ProtoFile {
 public:
  // `path` and the file's imports are relative to `root`.
  ProtoFile(const std::string& root, const std::string& path) {
    sources_.MapPath("", root);
    if (importer_.Import(path) == nullptr)
      throw std::runtime_error("protoc would refuse " + root + "/" + path);
  }

  // The descriptor lasts as long as this does.
  const google::protobuf::Descriptor& Message(const std::string& full_name) const {
    const google::protobuf::Descriptor* type = importer_.pool()->FindMessageTypeByName(full_name);
    if (type == nullptr) throw std::runtime_error("there is no message " + full_name);
    return *type;
  }

 private:
  google::protobuf::compiler::DiskSourceTree sources_;
  google::protobuf::compiler::Importer importer_{&sources_, nullptr};
};

}  // namespace tracerd

#endif  // TRACERD_TEST_RELEASES_PROTO_FILE_H_
