#include "firmware/sources.h"

#include <algorithm>

#include "converter/host/slots.h"
#include "firmware/bytes.h"
#include "firmware/host/files.h"
#include "firmware/host/host.h"
#include "firmware/host/messages.h"

namespace mote::firmware {
namespace {

// A checkout's command uses the readers of its own build; a package or an installation has them beside the sources.
std::string readers_folder() {
  const std::string root = source_folder();
  const std::string built = join_path(root, MOTE_GENERATED_FOLDER);
  for (const std::string& folder : {built, join_path(root, "generated")}) {
    if (is_file(join_path(folder, "format/model_generated.h"))) return folder;
  }
  fail("the generated readers are missing from ", join_path(root, "generated"));
}

void list_sources(const std::string& root, const std::string& folder, std::vector<std::string>& sources) {
  for (const std::string& name : list_folder(join_path(root, folder))) {
    const std::string path = join_path(folder, name);
    if (name.ends_with(".cpp")) sources.push_back(path);
    if (is_folder(join_path(root, path))) list_sources(root, path, sources);
  }
}

}  // namespace

std::vector<std::string_view> lines_of(std::string_view text) {
  std::vector<std::string_view> lines;
  for (size_t begin = 0, end = 0; begin < text.size(); begin = end + 1) {
    end = std::min(text.find('\n', begin), text.size());
    lines.push_back(text.substr(begin, end - begin));
  }
  return lines;
}

std::string_view included_by(std::string_view line) {
  const size_t open = line.starts_with("#include ") ? line.find_first_of("\"<") : std::string_view::npos;
  if (open == std::string_view::npos) return {};
  return line.substr(open + 1, line.find_first_of("\">", open + 1) - open - 1);
}

Sources::Sources() {
  const std::string root = source_folder();
  include_folders_ = {root, join_path(root, "runtime/include"), join_path(root, "embedded/freestanding"),
                      readers_folder()};
  list_sources(root, "runtime", runtime_sources_);
  // The generated source of a complete image includes this one, with its own list of slots.
  std::erase(runtime_sources_, "runtime/core/slot_table.cpp");
}

const Sources::File* Sources::find(const std::string& name, const std::string& beside) {
  std::vector<std::string> paths = {name};
  if (!name.starts_with('/')) {
    paths.clear();
    if (!beside.empty()) paths.push_back(join_path(beside, name));
    for (const std::string& folder : include_folders_) paths.push_back(join_path(folder, name));
  }
  for (const std::string& path : paths) {
    const auto [entry, is_new] = files_.try_emplace(path);
    if (is_new && is_file(path)) {
      File& file = entry->second.emplace(File{path, read_text(path)});
      file.hash = hash_of(file.text);
      for (const std::string_view line : lines_of(file.text)) {
        if (const auto included = included_by(line); !included.empty()) file.includes.emplace_back(included);
      }
    }
    if (entry->second) return &*entry->second;
  }
  return nullptr;
}

Sources::Files Sources::read_by(const std::string& source) {
  Files found;
  std::vector<std::pair<std::string, std::string>> pending = {{source, ""}};
  while (!pending.empty()) {
    const auto [name, beside] = pending.back();
    pending.pop_back();
    const File* file = find(name, beside);
    if (file == nullptr || !found.emplace(name, file).second) continue;
    for (const std::string& included : file->includes) pending.emplace_back(included, folder_of(file->path));
  }
  if (found.empty()) fail("mote's sources lack ", source);
  return found;
}

std::map<std::string, int> Sources::distances_from(const std::string& user) {
  std::set<std::string> stems;
  std::set<std::string> folders;
  for (const auto& [name, file] : read_by(user)) {
    stems.insert(name.substr(0, name.rfind('.')));
    folders.insert(folder_of(name));
  }
  std::map<std::string, int> distances;
  for (const std::string& source : runtime_sources_) {
    const auto is_named_after = [&](const std::string& stem) { return source.starts_with(stem); };
    distances[source] = std::ranges::any_of(stems, is_named_after) ? 0 : (folders.contains(folder_of(source)) ? 1 : 2);
  }
  return distances;
}

std::set<std::string> Sources::enough_for(const std::set<std::string>& slots) {
  std::set<std::string> with_slots;
  std::vector<std::string> pending = {"embedded/plan/executor.cpp", kArmAddition};
  for (const SlotInfo* slot : convert::all_slots()) {
    with_slots.insert(slot->source);
    if (slots.contains(slot->name)) pending.emplace_back(slot->source);
  }
  std::set<std::string> found;
  while (!pending.empty()) {
    const std::string user = std::move(pending.back());
    pending.pop_back();
    if (!found.insert(user).second) continue;
    for (const auto& [source, distance] : distances_from(user)) {
      // The rest of core/ loads and plans.
      const bool may_help = !with_slots.contains(source) && !source.starts_with("runtime/core/");
      if (distance == 0 || (distance == 1 && may_help)) pending.push_back(source);
    }
  }
  return found;
}

}  // namespace mote::firmware
