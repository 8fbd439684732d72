#include "firmware/processor.h"

#include <cstdlib>

#include "firmware/host/messages.h"

namespace mote::firmware {
namespace {

struct Core {
  const char* name;
  const char* fpu;
  bool has_helium;
};

// Where a core has a choice of float units, this is the one that every chip with any has.
constexpr Core kCores[] = {
    {"cortex-m0", "", false},
    {"cortex-m0plus", "", false},
    {"cortex-m3", "", false},
    {"cortex-m4", "fpv4-sp-d16", false},
    {"cortex-m7", "fpv5-sp-d16", false},
    {"cortex-m23", "", false},
    {"cortex-m33", "fpv5-sp-d16", false},
    {"cortex-m55", "fpv5-d16", true},
    {"cortex-m85", "fpv5-d16", true},
    {"rv32imc", "", false},
    {"rv32imac", "", false},
    {"rv32imafc", "f", false},
};

std::string how_to_install(const std::string& program) {
  const auto debian = [](const char* package) { return text_of("On Debian or Ubuntu: apt install ", package); };
  if (program.find("arm-none-eabi-") != std::string::npos) return debian("gcc-arm-none-eabi");
  if (program.find("riscv64-unknown-elf-") != std::string::npos) return debian("gcc-riscv64-unknown-elf");
  if (program == "qemu-system-arm") return debian("qemu-system-arm");
  if (program.starts_with("qemu-system-")) return debian("qemu-system-misc");
  if (program == "renode") return "It is at https://renode.io, and in conda-forge as renode-cli";
  return program == "openocd" ? debian("openocd") : "Install it";
}

}  // namespace

CommandLine Processor::flags() const {
  if (is_riscv) {
    const std::string extensions = fpu.empty() && name == "rv32imafc" ? "rv32imac" : name;
    return {"-march=" + extensions, "-misa-spec=2.2", float_abi == "hard" ? "-mabi=ilp32f" : "-mabi=ilp32"};
  }
  CommandLine flags = {"-mthumb", "-mfloat-abi=" + float_abi};
  if (has_helium) {
    // GCC 12 does not know the M85, which runs all that the M55 does.
    flags.push_back(text_of("-mcpu=cortex-m55", flush_subnormals ? "" : "+nomve.fp"));
  } else {
    flags.push_back("-mcpu=" + name);
    if (!fpu.empty()) flags.push_back("-mfpu=" + fpu);
  }
  return flags;
}

// RISC-V toolchains have no libgcc for a float unit with the soft ABI, and would take the 64-bit one in its place.
CommandLine Processor::link_flags() const {
  return is_riscv && float_abi == "softfp" ? find_processor(name, "soft", false).flags() : flags();
}

std::string Processor::tool(const std::string& name) const {
  const char* prefix = std::getenv(is_riscv ? "MOTE_RISCV_PREFIX" : "MOTE_ARM_PREFIX");
  return (prefix != nullptr ? prefix : (is_riscv ? "riscv64-unknown-elf-" : "arm-none-eabi-")) + name;
}

Processor find_processor(const std::string& name, const std::optional<std::string>& float_abi, bool flush_subnormals) {
  if (name == "portable") {
    if (float_abi) fail("a portable library is compiled by your own build, which decides the float ABI");
    return {.name = name, .flush_subnormals = flush_subnormals};
  }
  std::vector<std::string> names;
  for (const Core& core : kCores) {
    names.emplace_back(core.name);
    if (name != core.name) continue;
    const bool has_fpu = *core.fpu != '\0';
    const std::string abi = float_abi.value_or(has_fpu ? "hard" : "soft");
    if (abi != "soft" && abi != "softfp" && abi != "hard") {
      fail("the float ABI must be soft, softfp or hard, not \"", abi, "\"");
    }
    if (abi != "soft" && !has_fpu) fail(name, " has no float unit, so its float ABI must be soft");
    const bool has_helium = core.has_helium && abi != "soft";
    return {name,
            abi,
            abi == "soft" ? "" : core.fpu,
            name.starts_with("rv32"),
            core.has_helium,
            flush_subnormals && has_helium};
  }
  fail("there is no processor \"", name, "\". Give one of: ", joined(names), ", portable");
}

std::string require_tool(const std::string& program) {
  try {
    const ProcessResult result = run_process({program, "--version"});
    if (result.status == 0) return result.output;
  } catch (const convert::Error&) {  // NOLINT(bugprone-empty-catch): reported below
  }
  fail(program, " is needed, and is not on PATH or does not start. ", how_to_install(program));
}

std::string run_tool(const CommandLine& command) {
  constexpr size_t kMostShown = 3000;
  ProcessResult result = run_process(command);
  if (result.status != 0) fail(command[0], " failed:\n", result.output.substr(0, kMostShown));
  return std::move(result.output);
}

}  // namespace mote::firmware
