#pragma once

#include <iosfwd>

#include "sweep/options.h"
#include "sweep/slurm.h"

namespace opbench::sweep {

enum class Submission { print, submit, wait };

/// Checks a sweep and sends it to Slurm as `job`, whose folder and CPUs it fills in. Prints the job's id, or
/// the script. False if it waited, and the merged shards hold a failure or lack something. Throws InputError.
bool submit(const spec::Sweep& sweep, const Options& options, SlurmJob job, Submission how,
            std::ostream& out);

}  // namespace opbench::sweep
