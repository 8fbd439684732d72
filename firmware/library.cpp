#include "firmware/library.h"

#include <algorithm>

#include "firmware/compiler.h"
#include "firmware/host/files.h"
#include "firmware/host/messages.h"
#include "firmware/weights_blob.h"

namespace mote::firmware {
namespace {

using Blanks = std::vector<std::pair<std::string, std::string>>;
// Contents by name.
using Files = std::map<std::string, std::string>;

struct ArduinoFolder {
  std::string_view cpu;
  std::string_view float_abi;
  const char* folder;
};

// Arduino looks in src/ for the board's build.mcu, and in that for the -mfpu and -mfloat-abi of the core's command,
// joined by "-". These are the cores' names where they are not mote's, and where softfp is in use.
constexpr ArduinoFolder kArduinoFolders[] = {
    {"cortex-m4", "softfp", "cortex-m4/fpv4-sp-d16-softfp"},  // Nano 33 BLE
    {"cortex-m7", "softfp", "cortex-m7/fpv5-d16-softfp"},     // Portenta H7, GIGA
    {"cortex-m7", "hard", "cortex-m7/fpv5-d16-hard"},         // STM32, in three spellings
    {"cortex-m7", "hard", "cortex-m7/fpv4-sp-d16-hard"},
    {"cortex-m7", "hard", "imxrt1062/fpv5-d16-hard"},       // Teensy 4
    {"cortex-m33", "softfp", "cortex-m33/softfp"},          // Pico 2
    {"cortex-m33", "hard", "cortex-m33/fpv4-sp-d16-hard"},  // STM32
    {"rv32imc", "soft", "esp32c3"},
    {"rv32imac", "soft", "esp32c6"},
    {"rv32imac", "soft", "esp32h2"},
    {"rv32imafc", "hard", "esp32p4"},
};

// The first is the one that all but Arduino use.
std::vector<std::string> archive_paths(const std::string& name, const Processor& processor) {
  const bool names_unit = !processor.fpu.empty() && !processor.is_riscv;
  std::vector<std::string> paths = {processor.name +
                                    (names_unit ? "/" + processor.fpu + "-" + processor.float_abi : "")};
  for (const auto& [cpu, float_abi, folder] : kArduinoFolders) {
    if (cpu == processor.name && float_abi == processor.float_abi) paths.emplace_back(folder);
  }
  for (std::string& path : paths) path = text_of("src/", path, "/lib", name, ".a");
  return paths;
}

// A file of embedded/library, with each @KEY@ replaced.
std::string filled_in(const std::string& name, const Blanks& blanks) {
  std::string text = read_text(join_path(source_folder(), "embedded/library/" + name + ".in"));
  for (const auto& [key, value] : blanks) {
    const std::string mark = "@" + key + "@";
    for (size_t at = text.find(mark); at != std::string::npos; at = text.find(mark, at + value.size())) {
      text.replace(at, mark.size(), value);
    }
  }
  return text;
}

std::string cmake_list(const std::vector<std::string>& words) {
  std::string text;
  for (const std::string& word : words) text += "\n    " + word;
  return text;
}

// Returns the archive, and adds the names of those of mote's sources that are in it to `used`.
std::string make_archive(const Files& generated, const Processor& processor, std::set<std::string>& used) {
  Compiler compiler(processor, true);
  const TemporaryFolder folder;
  std::vector<Object> objects;
  for (const auto& [name, text] : generated) {
    write_file(join_path(folder.path(), name), text);
    objects.push_back(compiler.compile_once(join_path(folder.path(), name)));
  }
  objects.push_back(compiler.compile("embedded/plan/executor.cpp"));
  compiler.complete(objects);
  for (const Object& object : std::span(objects).subspan(generated.size())) used.insert(object.source);

  // One member a source, so that two libraries that are linked together share their kernels.
  const std::string archive = join_path(folder.path(), "library.a");
  CommandLine archiver = {processor.tool("ar"), "qcsD", archive};
  for (const Object& object : objects) archiver.push_back(object.path);
  run_tool(archiver);
  return read_text(archive);
}

// Sources that need no include path and no flag but the language's version, since Arduino takes neither from a
// library. They lie in one folder, where they hide no header of the user's, and no two objects get the same name.
class FlatSources {
 public:
  FlatSources(std::string folder, const Processor& processor) : folder_(std::move(folder)) {
    opening_ =
        text_of("#define MOTE_FIXED_PLAN 1\n", processor.flush_subnormals ? "#define MOTE_FLUSH_SUBNORMALS 1\n" : "",
                "#include \"embedded/library/prelude.h\"\n");
  }

  void add(const std::string& source) { add(source, sources_.read_by(source).at(source)->text); }

  void add(const std::string& name, const std::string& text) {
    const std::string path = folder_ + flat_name(name);
    const auto [entry, is_new] = files.try_emplace(path);
    if (!is_new) return;
    const bool is_compiled = name.ends_with(".cpp");
    if (is_compiled) compiled.push_back(path);
    if (is_compiled && Compiler::optimization_for(name) == std::string_view("-O2")) hot.push_back(path);
    const std::string whole = is_compiled ? opening_ + text : text;
    for (const std::string_view line : lines_of(whole)) {
      const std::string included(included_by(line));
      const bool is_own = !included.empty() && sources_.has(included);
      entry->second += text_of(is_own ? "#include \"" + flat_name(included) + "\"" : line, "\n");
      if (is_own) add(included);
    }
  }

  Files files;
  std::vector<std::string> compiled;
  std::vector<std::string> hot;

 private:
  static std::string flat_name(std::string name) {
    std::ranges::replace(name, '/', '_');
    return name.find('.') == std::string::npos ? "standard_" + name + ".h" : name;
  }

  std::string folder_;
  std::string opening_;
  Sources sources_;
};

std::set<std::string> slots_of(const std::vector<LibraryModel>& models) {
  std::set<std::string> slots;
  for (const LibraryModel& model : models) slots.insert(model.plan.slots.begin(), model.plan.slots.end());
  return slots;
}

std::string zeroed_inputs(const LibraryModel& model) {
  std::string text;
  for (uint32_t index = 0; index < model.plan.input_count; ++index) {
    if (is_state(model, index)) continue;
    const std::string input = text_of(model.prefix, "_input_", index);
    text += text_of("  memset(", input, "(arena), 0, ", in_capitals(input), "_BYTES);\n");
  }
  return text;
}

}  // namespace

bool is_softfp_in_arduino(const Processor& processor) {
  return std::ranges::any_of(kArduinoFolders, [&](const ArduinoFolder& entry) {
    return entry.cpu == processor.name && entry.float_abi == "softfp";
  });
}

Files make_library(const std::string& name, const std::vector<LibraryModel>& models,
                   const std::vector<Processor>& processors) {
  const Processor& processor = processors[0];
  const bool is_portable = processor.is_portable();
  Files files;
  Files generated;
  std::string declarations;
  uint64_t arena_bytes = 16;
  uint64_t state_bytes = 0;
  for (const LibraryModel& model : models) {
    if (models.size() > 1) {
      declarations += text_of("#define ", in_capitals(model.prefix), "_ARENA_BYTES ", model.plan.arena_bytes, "\n\n");
    }
    Interface interface = interface_of(model);
    declarations += interface.declarations;
    generated[model.prefix + "_model.cpp"] = std::move(interface.definitions);
    arena_bytes = std::max(arena_bytes, model.plan.arena_bytes);
    state_bytes += model.plan.state_bytes;
    if (!model.is_replaceable) continue;
    const convert::Bytes blob = weights_blob(model);
    files[model.prefix + ".weights"].assign(blob.begin(), blob.end());
  }

  std::set<std::string> used = is_portable ? Sources().enough_for(slots_of(models)) : std::set<std::string>();
  std::vector<std::string> abis;
  std::vector<std::string> archives_by_abi;
  for (const Processor& variant : std::span(processors).first(is_portable ? 0 : processors.size())) {
    const std::string archive = make_archive(generated, variant, used);
    for (const std::string& path : archive_paths(name, variant)) files[path] = archive;
    abis.push_back(variant.float_abi);
    archives_by_abi.push_back(text_of("\"", variant.float_abi, "\": \"", archive_paths(name, variant)[0], "\""));
  }

  // Arduino and PlatformIO compile whatever is under src/.
  const std::string folder = is_portable ? "src/" + name + "_sources/" : "sources/";
  FlatSources sources(folder, processor);
  for (const auto& [file, text] : generated) sources.add(file, text);
  for (const std::string& source : used) sources.add(source);
  files.merge(sources.files);
  const std::string license = join_path(source_folder(), "LICENSE");
  if (is_file(license)) files[folder + "LICENSE"] = read_text(license);

  const Blanks blanks = {
      {"weights", models[0].is_replaceable ? filled_in("weights.h", {}) : ""},
      {"name", name},
      {"NAME", in_capitals(name)},
      {"target", is_portable ? "any processor" : text_of(processor.name, " with the float ABI ", joined(abis))},
      {"archive", archive_paths(name, processor)[0]},
      {"archives_by_abi", joined(archives_by_abi)},
      {"state_bytes", text_of(state_bytes)},
      {"arena_bytes", text_of(arena_bytes)},
      {"sources", cmake_list(sources.compiled)},
      {"hot_sources", cmake_list(sources.hot)},
      {"flags", is_portable ? "" : cmake_list(Compiler(processor, true).flags())},
      {"prefix", models[0].prefix},
      {"PREFIX", in_capitals(models[0].prefix)},
      {"zeroed_inputs", zeroed_inputs(models[0])},
      // Last, since it holds the model's own text.
      {"declarations", declarations}};
  files["src/" + name + ".h"] = filled_in("header.h", blanks);
  files[text_of("examples/", name, "_run/", name, "_run.ino")] = filled_in("example.ino", blanks);
  for (const char* file : {"idf_component.yml", "zephyr/module.yml"}) files[file] = filled_in(file, blanks);
  const std::string kind = is_portable ? "portable/" : "prebuilt/";
  for (const std::string file : {"CMakeLists.txt", "library.json", "library.properties", "zephyr/CMakeLists.txt"}) {
    files[file] = filled_in(kind + file, blanks);
  }
  if (!is_portable) files["link_archive.py"] = filled_in("prebuilt/link_archive.py", blanks);
  return files;
}

}  // namespace mote::firmware
