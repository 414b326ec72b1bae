// Parses a schema, then takes its descriptor through the wire, text and JSON formats by reflection.
#include <fcntl.h>
#include <google/protobuf/compiler/parser.h>
#include <google/protobuf/descriptor.pb.h>
#include <google/protobuf/dynamic_message.h>
#include <google/protobuf/io/zero_copy_stream_impl.h>
#include <google/protobuf/text_format.h>
#include <google/protobuf/util/json_util.h>
#include <google/protobuf/util/message_differencer.h>
#include <memory>
using namespace google::protobuf;

static bool round_trip(const char *path) {
  io::FileInputStream input(open(path, O_RDONLY));
  input.SetCloseOnDelete(true);
  io::Tokenizer tokens(&input, nullptr);
  FileDescriptorProto file, copy;
  if (!compiler::Parser().Parse(&tokens, &file)) return false;
  file.set_name("schema.proto");
  DescriptorPool pool;
  if (!pool.BuildFile(file)) return false;
  DynamicMessageFactory factory;
  std::unique_ptr<Message> dynamic(factory.GetPrototype(file.GetDescriptor())->New());
  std::string text, json;
  return dynamic->ParseFromString(file.SerializeAsString()) && TextFormat::PrintToString(*dynamic, &text) &&
         TextFormat::ParseFromString(text, &copy) && util::MessageDifferencer::Equals(file, copy) &&
         util::MessageToJsonString(copy, &json).ok() && util::JsonStringToMessage(json, &copy).ok();
}

int main(int argc, char **argv) {
  for (int round = 0; round < 5; round++)
    if (argc != 2 || !round_trip(argv[1])) return 1;
}
