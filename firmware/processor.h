// A processor to compile for, and its cross compiler.
#pragma once

#include <optional>
#include <string>

#include "firmware/host/host.h"

namespace mote::firmware {

struct Processor {
  // As --cpu names it.
  std::string name;
  // "soft", "softfp" or "hard".
  std::string float_abi;
  // The unit that float instructions are compiled for, as -mfpu names it; empty for none.
  std::string fpu;
  bool is_riscv = false;
  bool has_helium = false;
  // Lets the compiler use Helium's float instructions, which flush subnormals.
  bool flush_subnormals = false;

  // "portable", which stands for any processor and has no compiler.
  bool is_portable() const { return name == "portable"; }
  // What selects it when compiling, and what selects a libgcc for it when linking.
  CommandLine flags() const;
  CommandLine link_flags() const;
  // "gcc", "nm" and so on, of the toolchain.
  std::string tool(const std::string& name) const;
};

// Throws for an unknown name, listing the known ones, and for an ABI that the processor cannot have.
Processor find_processor(const std::string& name, const std::optional<std::string>& float_abi, bool flush_subnormals);

// Throws unless the program can be started, saying how to install it. Returns what it says its version is.
std::string require_tool(const std::string& program);

// Returns what the program printed. Throws, with that, when it fails.
std::string run_tool(const CommandLine& command);

}  // namespace mote::firmware
