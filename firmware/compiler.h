// Cross-compiles the runtime's sources, only those that a model needs and each only once.
#pragma once

#include <map>
#include <set>

#include "firmware/processor.h"
#include "firmware/sources.h"

namespace mote::firmware {

struct Object {
  // The source's path: within mote's sources for those, and otherwise as given.
  std::string source;
  std::string path;
  // Demangled.
  std::set<std::string> defined;
  std::set<std::string> undefined;
};

// Objects are kept in the user's cache folder, under a hash of the compiler, its flags and all the text that it read.
class Compiler {
 public:
  Compiler(Processor processor, bool fixed_plan);

  // All flags but include folders and the optimisation level, which a library's CMake file needs too.
  CommandLine flags() const;
  static const char* optimization_for(const std::string& source);

  // One of mote's sources, such as "embedded/plan/executor.cpp", or an absolute path.
  Object compile(const std::string& source);
  // A generated source. The object goes beside it.
  Object compile_once(const std::string& path);

  // Adds objects from runtime/ until nothing of mote's is undefined.
  void complete(std::vector<Object>& objects);

 private:
  std::string cache_stem(const std::string& source);
  // Writes the object, and returns its symbols as nm lists them.
  std::string build(const std::string& source, const std::string& path, const std::string& object) const;
  // The runtime's sources that may define a symbol which the source `user` needs, the likeliest first.
  std::vector<std::string> candidates_for(const std::string& symbol, const std::string& user);

  Processor processor_;
  bool fixed_plan_;
  std::string version_;
  Sources sources_;
  std::map<std::string, Object> objects_;
};

}  // namespace mote::firmware
