#include "firmware/library.h"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <cstdio>

#include "firmware/compiler.h"
#include "firmware/generate.h"
#include "firmware/host/files.h"
#include "firmware/host/messages.h"
#include "firmware/labels.h"

namespace mote::firmware {
namespace {

using Settings = std::vector<std::pair<std::string, std::string>>;

// A file of embedded/library, with each @KEY@ replaced.
std::string filled_in(const std::string& name, const Settings& settings) {
  std::string text = read_text(join_path(source_folder(), "embedded/library/" + name + ".in"));
  for (const auto& [key, value] : settings) {
    const std::string mark = "@" + key + "@";
    for (size_t at = text.find(mark); at != std::string::npos; at = text.find(mark, at + value.size())) {
      text.replace(at, mark.size(), value);
    }
  }
  return text;
}

std::string in_capitals(std::string text) {
  for (char& c : text) c = static_cast<char>(std::toupper(static_cast<unsigned char>(c)));
  return text;
}

// Whatever the text holds, this is one C string, and holds no trigraph.
std::string quoted(std::string_view text) {
  std::string literal = "\"";
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    char escape[5];
    std::snprintf(escape, sizeof escape, "\\%03o", byte);
    const bool is_plain = byte >= ' ' && byte < 0x7f && c != '"' && c != '\\' && c != '?';
    literal += is_plain ? std::string(1, c) : escape;
  }
  return literal + "\"";
}

// Types that C lacks are given as their bits.
std::string c_type_of(Type type) {
  if (type == Type::kFloat32) return "float";
  if (type == Type::kFloat64) return "double";
  return text_of(convert::is_signed_integer(type) ? "int" : "uint", 8 * size_of(type), "_t");
}

// An array's initialiser, of strings or of integers.
std::string initialiser_of(const convert::Array& labels) {
  std::string text;
  const auto add = [&](const std::string& item) { text += (text.empty() ? "" : ", ") + item; };
  for (const std::string& label : labels.strings) add(quoted(label));
  for (const int64_t label : labels.type != Type::kString ? labels.to_ints() : convert::Ints()) {
    // C has no literal for the lowest.
    add(label == INT64_MIN ? "INT64_MIN" : text_of(label));
  }
  return "{" + text + "}";
}

struct PortText {
  std::string declarations;
  std::string definition;
};

PortText describe_port(const LibraryModel& model, bool is_input, uint32_t index) {
  const FixedPlan& plan = model.plan;
  mote_port port;
  (is_input ? mote_input_port : mote_output_port)(model.session->model(), index, &port);
  const plan::TensorEntry& tensor = plan.tensors[plan.operands[is_input ? index : plan.input_count + index]];
  std::string dims;
  uint64_t count = 1;
  for (const int32_t dim : std::span(plan.dims).subspan(tensor.dims_at, tensor.rank)) {
    dims += text_of(dims.empty() ? "" : ", ", dim);
    count *= static_cast<uint64_t>(dim);
  }

  const std::string function = text_of(model.prefix, is_input ? "_input_" : "_output_", index);
  std::string text = text_of("/* ", tensor.type, " [", dims, "] */\n");
  const auto define = [&](const char* fact, const auto& value) {
    text += text_of("#define ", in_capitals(function), "_", fact, " ", value, "\n");
  };
  define("NAME", quoted(port.name));
  define("RANK", tensor.rank);
  if (tensor.rank != 0) define("DIMS", "{" + dims + "}");
  define("COUNT", count);
  define("BYTES", count * size_of(tensor.type));
  if (const auto labels = is_input ? std::nullopt : labels_of(*model.session, index)) {
    define("LABEL_COUNT", labels->count());
    define("LABELS", initialiser_of(*labels));
  }
  if (port.scale != 0 && std::isfinite(port.scale)) {
    char scale[32];
    std::snprintf(scale, sizeof scale, "%.8ef", port.scale);
    define("SCALE", std::string(scale));
    define("ZERO_POINT", text_of("(", port.zero_point, ")"));
  }
  const std::string constness = is_input ? "" : "const ";
  const std::string pointer = constness + c_type_of(tensor.type) + "*";
  const std::string signature = text_of(pointer, " ", function, "(", constness, "void* arena)");
  const std::string base =
      tensor.in_arena != 0 ? "static_cast<" + constness + "uint8_t*>(arena)" : model.prefix + "_data";
  return {text + signature + ";\n\n", text_of("\nextern \"C\" ", signature, " {\n  return reinterpret_cast<", pointer,
                                              ">(", base, " + ", uint32_t{tensor.offset}, ");\n}\n")};
}

// Arduino looks for an archive under the processor's name and then, if it has one, its float unit's.
std::string archive_folder(const Processor& processor) {
  const std::string folder = "src/" + processor.name;
  return processor.fpu.empty() || processor.is_riscv ? folder
                                                     : text_of(folder, "/", processor.fpu, "-", processor.float_abi);
}

std::string cmake_list(const std::vector<std::string>& words) {
  std::string text;
  for (const std::string& word : words) text += "\n    " + word;
  return text;
}

}  // namespace

std::map<std::string, std::string> make_library(const std::string& name, const std::vector<LibraryModel>& models,
                                                const Processor& processor) {
  Compiler compiler(processor, true);
  const TemporaryFolder folder;
  std::map<std::string, std::string> files;
  std::vector<Object> objects;
  std::string declarations;
  uint64_t arena_bytes = 0;
  for (const LibraryModel& model : models) {
    std::string source = plan_source(model.plan, model.prefix);
    if (models.size() > 1) {
      declarations += text_of("#define ", in_capitals(model.prefix), "_ARENA_BYTES ", model.plan.arena_bytes, "\n\n");
    }
    for (const bool is_input : {true, false}) {
      for (uint32_t index = 0; index < (is_input ? model.plan.input_count : model.plan.output_count); ++index) {
        const PortText port = describe_port(model, is_input, index);
        declarations += port.declarations;
        source += port.definition;
      }
    }
    declarations += "int " + model.prefix + "_run(void* arena);\n\n";
    arena_bytes = std::max(arena_bytes, model.plan.arena_bytes);

    const std::string file = model.prefix + "_model.cpp";
    write_file(join_path(folder.path(), file), source);
    objects.push_back(compiler.compile_once(join_path(folder.path(), file)));
    objects.back().source = file;
    files["sources/" + file] = std::move(source);
  }
  objects.push_back(compiler.compile("embedded/plan/executor.cpp"));
  compiler.complete(objects);

  // One member a source, so that two libraries that are linked together share their kernels.
  const std::string archive = join_path(folder.path(), "library.a");
  CommandLine archiver = {processor.tool("ar"), "qcsD", archive};
  std::vector<std::string> sources;
  std::vector<std::string> hot_sources;
  for (const Object& object : objects) {
    archiver.push_back(object.path);
    sources.push_back("sources/" + object.source);
    if (Compiler::optimization_for(object.source) == std::string_view("-O2")) hot_sources.push_back(sources.back());
    if (sources.size() <= models.size()) continue;
    for (const auto& [included, path] : compiler.files_read_by(object.source))
      files["sources/" + included] = read_text(path);
  }
  run_tool(archiver);

  const std::string archive_path = archive_folder(processor) + "/lib" + name + ".a";
  const Settings settings = {{"name", name},
                             {"NAME", in_capitals(name)},
                             {"cpu", processor.name},
                             {"float_abi", processor.float_abi},
                             {"archive", archive_path},
                             {"arena_bytes", text_of(std::max<uint64_t>(arena_bytes, 16))},
                             {"sources", cmake_list(sources)},
                             {"hot_sources", cmake_list(hot_sources)},
                             {"flags", cmake_list(compiler.flags())},
                             // Last, since it holds the model's own text.
                             {"declarations", declarations}};
  files[archive_path] = read_text(archive);
  files["src/" + name + ".h"] = filled_in("header.h", settings);
  for (const char* file : {"CMakeLists.txt", "library.properties", "zephyr/module.yml", "zephyr/CMakeLists.txt"}) {
    files[file] = filled_in(file, settings);
  }
  const std::string license = join_path(source_folder(), "LICENSE");
  if (is_file(license)) files["sources/LICENSE"] = read_text(license);
  return files;
}

}  // namespace mote::firmware
