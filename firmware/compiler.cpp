#include "firmware/compiler.h"

#include <algorithm>
#include <cstdlib>

#include "converter/host/slots.h"
#include "firmware/bytes.h"
#include "firmware/host/files.h"
#include "firmware/host/messages.h"

namespace mote::firmware {
namespace {

std::string cache_folder() {
  for (const auto& [variable, folder] :
       {std::pair{"MOTE_CACHE", "boards"}, {"XDG_CACHE_HOME", "mote/boards"}, {"HOME", ".cache/mote/boards"}}) {
    const char* root = std::getenv(variable);
    if (root != nullptr && *root != '\0') return join_path(root, folder);
  }
  fail("set MOTE_CACHE to a folder in which to keep compiled kernels");
}

// Lines are as "00000010 T name", with spaces in place of the address for what is undefined.
Object parse_symbols(std::string source, std::string path, const std::string& listing) {
  constexpr size_t kTypeColumn = 9;
  Object object = {std::move(source), std::move(path)};
  for (const std::string_view line : lines_of(listing)) {
    if (line.size() <= kTypeColumn + 2) continue;
    (line[kTypeColumn] == 'U' ? object.undefined : object.defined).emplace(line.substr(kTypeColumn + 2));
  }
  return object;
}

// The C API counts; the linker script's symbols and the C library's do not.
bool belongs_to_runtime(const std::string& symbol) {
  if (symbol.starts_with("mote::firmware::") || symbol.starts_with("mote::board::")) return false;
  return symbol.find("mote::") != std::string::npos || (symbol.starts_with("mote_") && !symbol.ends_with("_begin") &&
                                                        !symbol.ends_with("_end") && symbol != "mote_data_image");
}

}  // namespace

Compiler::Compiler(Processor processor, bool fixed_plan)
    : processor_(std::move(processor)), fixed_plan_(fixed_plan), version_(require_tool(processor_.tool("g++"))) {}

CommandLine Compiler::flags() const {
  CommandLine flags = processor_.flags();
  flags.insert(flags.end(), {"-std=c++20", "-ffreestanding", "-nostdinc++", "-fno-exceptions", "-fno-rtti",
                             "-fno-threadsafe-statics", "-ffp-contract=off", "-fno-math-errno", "-ffunction-sections",
                             "-fdata-sections", "-DNDEBUG", "-Wno-psabi"});
  // These toolchains alone make int32_t a long. The size is the same, but templates tell the two apart.
  flags.insert(flags.end(),
               {"-U__INT32_TYPE__", "-D__INT32_TYPE__=int", "-U__UINT32_TYPE__", "-D__UINT32_TYPE__=unsigned"});
  flags.emplace_back(fixed_plan_ ? "-DMOTE_FIXED_PLAN" : "-DMOTE_LINKED_MODEL");
  if (processor_.flush_subnormals) flags.emplace_back("-DMOTE_FLUSH_SUBNORMALS");
  return flags;
}

// Speed where the time goes, and size elsewhere.
const char* Compiler::optimization_for(const std::string& source) {
  if (source.starts_with("runtime/") && (source.find("/int8/") != std::string::npos || source.ends_with("/window.cpp")))
    return source.find("microkernels") != std::string::npos ? "-O2" : "-Os";
  const bool is_hot =
      source.starts_with("runtime/") ? !source.starts_with("runtime/core/") : source.ends_with("/memory.cpp");
  return is_hot ? "-O2" : "-Os";
}

std::string Compiler::cache_stem(const std::string& source) {
  // The number stands for what build() does to an object.
  std::string key = "2 " + version_ + optimization_for(source);
  for (const std::string& flag : flags()) key += " " + flag;
  for (const auto& [name, file] : sources_.read_by(source)) key += text_of(" ", file->hash);
  return join_path(cache_folder(), text_of(processor_.name, "/", name_of_file(source), ".", hash_of(key)));
}

std::string Compiler::build(const std::string& source, const std::string& path, const std::string& object) const {
  CommandLine command = flags();
  command.insert(command.begin(), processor_.tool("g++"));
  for (const std::string& folder : sources_.include_folders()) command.push_back("-I" + folder);
  command.insert(command.end(), {"-iquote", folder_of(path), optimization_for(source), "-c", path, "-o", object});
  run_tool(command);
  // See runtime/math/arm_addition.cpp. The libgcc of the M0 and the M23 has other routines, which are right.
  if (!processor_.is_riscv && !processor_.name.starts_with("cortex-m0") && processor_.name != "cortex-m23") {
    run_tool({processor_.tool("objcopy"), "--redefine-sym", "__aeabi_dadd=mote_add_doubles", "--redefine-sym",
              "__aeabi_dsub=mote_subtract_doubles", object});
  }
  return run_tool({processor_.tool("nm"), "--extern-only", "--demangle", object});
}

Object Compiler::compile(const std::string& source) {
  if (const auto found = objects_.find(source); found != objects_.end()) return found->second;
  const std::string stem = cache_stem(source);
  if (!is_file(stem + ".symbols") || !is_file(stem + ".o")) {
    const TemporaryFolder folder;
    const std::string object = join_path(folder.path(), "object.o");
    const std::string symbols = build(source, sources_.read_by(source).at(source)->path, object);
    make_folder(folder_of(stem));
    write_file(stem + ".o", read_file(object));
    write_file(stem + ".symbols", symbols);
  }
  return objects_[source] = parse_symbols(source, stem + ".o", read_text(stem + ".symbols"));
}

Object Compiler::compile_once(const std::string& path) {
  return parse_symbols(path, path + ".o", build(path, path, path + ".o"));
}

std::vector<std::string> Compiler::candidates_for(const std::string& symbol, const std::string& user) {
  for (const SlotInfo* slot : convert::all_slots()) {
    if (symbol == text_of("mote::slot_", slot->name)) return {slot->source};
  }
  if (symbol == "mote_add_doubles" || symbol == "mote_subtract_doubles") return {Sources::kArmAddition};
  std::vector<std::pair<int, std::string>> ranked;
  for (const auto& [source, distance] : sources_.distances_from(user)) {
    ranked.emplace_back(objects_.contains(source) ? -1 : distance, source);
  }
  std::ranges::sort(ranked);
  std::vector<std::string> sources;
  for (auto& [rank, source] : ranked) sources.push_back(std::move(source));
  return sources;
}

void Compiler::complete(std::vector<Object>& objects) {
  for (size_t index = 0; index < objects.size(); ++index) {
    for (const std::string& symbol : std::set(objects[index].undefined)) {
      const auto defines = [&](const Object& object) { return object.defined.contains(symbol); };
      if (!belongs_to_runtime(symbol) || std::any_of(objects.begin(), objects.end(), defines)) continue;
      const std::vector<std::string> sources = candidates_for(symbol, objects[index].source);
      const auto found = std::find_if(sources.begin(), sources.end(),
                                      [&](const std::string& source) { return defines(compile(source)); });
      if (found == sources.end()) fail("none of the runtime's sources defines ", symbol);
      objects.push_back(compile(*found));
    }
  }
}

}  // namespace mote::firmware
