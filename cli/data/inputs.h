// Users' files as model inputs.
#pragma once

#include <map>
#include <set>

#include "cli/data/ports.h"

namespace mote::cli {

// A .npy, .pb or .npz file; of several arrays, the one with this name.
convert::Array read_array(const std::string& path, const std::string& name);

// Gathers one set of inputs. Each is checked against its port, and converted where no meaning is lost.
class InputSet {
 public:
  // Whether int32 and int64 may be given for floats. Nobody looks at the results of a calibration sample, so unscaled
  // pixels would go unnoticed there.
  enum class WholeNumbers : uint8_t { kMayBeFloats, kNotFloats };

  // `notes` gains a line for each conversion.
  InputSet(const std::vector<Port>& ports, std::set<std::string>& notes,
           WholeNumbers whole_numbers = WholeNumbers::kMayBeFloats)
      : ports_(ports), notes_(notes), whole_numbers_(whole_numbers) {}

  void add(const Port& port, Value value);
  // A .npy, .pb or one-array .npz file, for the named input.
  void add_file(const std::string& name, const std::string& path);
  // An .npz file of arrays named as the inputs; or any file, when the model has one input.
  void add_file(const std::string& path);
  // NAME=FILE or FILE, from a command line.
  void add_operand(const std::string& operand);

  // For an input that the model will not have.
  void leave_out(const Port& port) { values_[port.name] = {}; }

  bool has(const std::string& name) const { return values_.contains(name); }
  // In the order of the ports. Throws when one that is neither optional nor state is missing.
  std::vector<Value> values() const;

 private:
  const std::vector<Port>& ports_;
  std::set<std::string>& notes_;
  WholeNumbers whole_numbers_;
  std::map<std::string, Value> values_;
};

}  // namespace mote::cli
