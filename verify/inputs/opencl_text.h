#pragma once

#include <string>
#include <vector>

#include "runtime/program.h"

/// A rough reading of OpenCL text, which is enough to guide a search for inputs. No verdict rests on it.
namespace tir2cl::verify {

using Tokens = std::vector<std::string>;

/// The tokens of each statement, or of each header of a loop or a branch. Comments are left out.
std::vector<Tokens> opencl_statements(const std::vector<runtime::KernelSource>& kernels);

std::vector<double> numbers_in(const Tokens& statement);

/// Follows what is read from the buffer `name` through assignments to integers. True if that may reach an index, a
/// pointer or a loop's header, or if the text has no such name.
bool may_reach_an_index(const std::vector<Tokens>& statements, const std::string& name);

}  // namespace tir2cl::verify
