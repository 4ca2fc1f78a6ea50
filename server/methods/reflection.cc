// gRPC's own reflection service cannot be put behind a token, so this one takes its place.
#include <google/protobuf/descriptor.pb.h>

#include "server/methods/methods.h"
#include "standard/reflection.pb.h"

namespace linalg {
namespace {

using google::protobuf::DescriptorPool;
using google::protobuf::FileDescriptor;

void AddWithImports(const FileDescriptor& file, std::vector<const FileDescriptor*>& files) {
  if (std::find(files.begin(), files.end(), &file) != files.end()) return;
  files.push_back(&file);
  for (int i = 0; i < file.dependency_count(); ++i) AddWithImports(*file.dependency(i), files);
}

reflection::Response Answer(const reflection::Request& request) {
  reflection::Response response;
  response.set_valid_host(request.host());
  *response.mutable_original_request() = request;
  const DescriptorPool& pool = *DescriptorPool::generated_pool();
  const FileDescriptor* file = nullptr;
  if (request.has_file_by_filename()) file = pool.FindFileByName(request.file_by_filename());
  if (request.has_file_containing_symbol()) file = pool.FindFileContainingSymbol(request.file_containing_symbol());

  if (file != nullptr) {
    std::vector<const FileDescriptor*> files;
    AddWithImports(*file, files);
    for (const FileDescriptor* one : files) {
      google::protobuf::FileDescriptorProto described;
      one->CopyTo(&described);
      response.mutable_files()->add_descriptors(described.SerializeAsString());
    }
  } else if (request.has_list_services()) {
    for (const char* name : {"grpc.health.v1.Health", kServiceName}) {
      response.mutable_services()->add_services()->set_name(name);
    }
  } else if (pool.FindMessageTypeByName(request.all_extension_numbers_of_type()) != nullptr) {
    response.mutable_extension_numbers()->set_type(request.all_extension_numbers_of_type());
  } else {
    response.mutable_failure()->set_code(static_cast<int>(absl::StatusCode::kNotFound));
    response.mutable_failure()->set_message("the server knows no such file or symbol");
  }
  return response;
}

absl::Status Reflect(Call& call) {
  reflection::Request request;
  while (const std::optional<absl::StatusOr<RequestBody>> body = call.Read(request)) {
    LINALG_RETURN_IF_ERROR(body->status());
    LINALG_RETURN_IF_ERROR(call.Write(Answer(request), {}, /*last=*/false));
  }
  return absl::OkStatus();
}

}  // namespace

Methods ReflectionMethods() {
  return {{"/grpc.reflection.v1.ServerReflection/ServerReflectionInfo", Reflect},
          {"/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo", Reflect}};
}

}  // namespace linalg
