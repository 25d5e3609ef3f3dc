#pragma once

namespace opbench {

// The build writes the definitions.
extern const char* const release;
extern const char* const commit;

inline constexpr auto how_to_rebuild =
    "Rebuild it against the PyTorch that is there now, or name a Python that has it with --python, and "
    "opbench will";

}  // namespace opbench
