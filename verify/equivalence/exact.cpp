#include "verify/equivalence/exact.h"

#include <fmt/core.h>

#include <cstring>

#include "ir/build.h"
#include "support/parallel.h"
#include "verify/equivalence/field.h"
#include "verify/equivalence/fingerprint.h"

namespace tir2cl::verify {
namespace {

using namespace ir;
using interpreter::Finding;
using Bytes = std::vector<std::byte>;

/// The fingerprint of each element of an input, which is as good as a variable of its own.
void draw_fingerprints(Bytes& bytes, size_t param) {
  const field::Key key = field::key_of("parameter", {}, static_cast<int64_t>(param));
  for (size_t i = 0; i < bytes.size() / sizeof(uint32_t); ++i) {
    const uint32_t value = field::draw(key, i);
    std::memcpy(&bytes[i * sizeof(value)], &value, sizeof(value));
  }
}

/// The same for memories that hold the same values in any layout, and with any padding of zeros.
uint64_t digest_of(std::span<const std::byte> bytes) {
  uint64_t digest = 0;
  for (size_t at = 0; at + sizeof(uint32_t) <= bytes.size(); at += sizeof(uint32_t)) {
    uint32_t value = 0;
    std::memcpy(&value, &bytes[at], sizeof(value));
    digest += value;
  }
  return digest;
}

Type type_of(const Parameter& parameter) {
  return std::visit([](const auto& node) { return node->type; }, parameter);
}

int64_t count_elements(const Memory& memory, const Bindings& sizes) {
  Expr count = element_count(memory);
  if (const Image& image = memory->image; memory->scope == Scope::Texture)
    count = binary(Op::Max, count, cast(kInt64, image.width) * image.height * image.layers * image.lanes);
  return std::max<int64_t>(interpreter::evaluate(count, sizes)->int_value, 0);
}

/// One function, run on fingerprints.
struct Run {
  Run(const Function& function, ParamSet concrete, const Call& call, interpreter::Options options) {
    for (const Var& size : function.sizes) options.sizes[size] = constant(size->type, call.sizes.at(size->name));
    Bindings known = options.sizes;
    for (const Parameter& parameter : function.parameters) {
      const auto* var = std::get_if<Var>(&parameter);
      if (var != nullptr && call.sizes.contains((*var)->name))
        known[*var] = constant((*var)->type, call.sizes.at((*var)->name));
    }
    params.reserve(function.parameters.size());
    std::vector<interpreter::Argument> arguments;
    for (size_t i = 0; i < function.parameters.size(); ++i) {
      const auto* memory = std::get_if<Memory>(&function.parameters[i]);
      const int64_t count = memory != nullptr ? count_elements(*memory, known) : 1;
      Bytes& bytes = params.emplace_back(count * type_of(function.parameters[i]).bytes());
      if (!concrete.contains(i)) {
        draw_fingerprints(bytes, i);
      } else if (i < call.arguments.size() && !call.arguments[i].empty()) {
        bytes.assign(call.arguments[i].begin(), call.arguments[i].end());
      }
      arguments.push_back({bytes});
    }
    options.after_kernel = [&](Location location, const std::vector<interpreter::Snapshot>& stored) {
      for (const interpreter::Snapshot& snapshot : stored) digests.emplace(location.line, digest_of(snapshot.bytes));
    };
    outcome = interpreter::run(function, arguments, options);
  }

  /// The lines of the kernels all of whose results some kernel of `other` gives too.
  std::set<uint32_t> kernels_matching(const Run& other) const {
    std::set<uint64_t> known;
    for (const auto& [line, digest] : other.digests) known.insert(digest);
    std::set<uint32_t> lines;
    for (const auto& [line, digest] : digests) lines.insert(line);
    for (const auto& [line, digest] : digests) {
      if (!known.contains(digest)) lines.erase(line);
    }
    return lines;
  }

  std::vector<Bytes> params;
  interpreter::Outcome outcome;
  /// Of each memory that a kernel stored to, by the kernel's line.
  std::set<std::pair<uint32_t, uint64_t>> digests;
};

/// Both sides of every branch on data have run, so these need not be faults of the function itself.
std::string obstacle_in(const interpreter::Outcome& outcome) {
  for (const Finding& finding : outcome.findings) {
    if (finding.diagnostic.severity != Diagnostic::Error || finding.kind == Finding::StoreOutside) continue;
    const uint32_t line = finding.diagnostic.location.line;
    if (finding.kind == Finding::Race)
      return fmt::format("on line {}, the data may decide which work-item writes `{}`", line, finding.memory->name);
    if (finding.kind == Finding::ReadUnwritten)
      return fmt::format("on line {}, the data may decide whether `{}` has a value", line, finding.memory->name);
    return fmt::format("line {} may fail: {}", line, finding.diagnostic.text);
  }
  return {};
}

}  // namespace

ExactTest::ExactTest(const Function& first, const Function& second) {
  // For the large stack, which rewriting a deep expression needs.
  parallel_for(1, [&](size_t) {
    encoding_ = choose_encoding(first, second);
    for (size_t i = 0; i < first.parameters.size(); ++i) {
      const Type type = type_of(first.parameters[i]);
      const int cells = encoding_.cell_bits[i] != 0 ? type.bits / encoding_.cell_bits[i] : 1;
      element_bytes_.push_back(encoding_.concrete.contains(i) ? type.bytes() : cells * sizeof(uint32_t));
    }
    try {
      functions_ = {to_fingerprints(first, encoding_), to_fingerprints(second, encoding_)};
    } catch (const ProgramError& error) {
      obstacle_ = error.what();
    }
  });
}

ExactResult ExactTest::run(const Call& call, const std::array<interpreter::Options, 2>& options) const {
  if (!obstacle_.empty()) return {.reason = obstacle_};
  std::vector<Run> runs;
  for (size_t side = 0; side < functions_.size(); ++side) {
    try {
      runs.emplace_back(functions_[side], encoding_.concrete, call, options[side]);
    } catch (const InputError& error) {
      return {.reason = error.what()};
    }
    if (std::string obstacle = obstacle_in(runs.back().outcome); !obstacle.empty())
      return {.reason = std::move(obstacle)};
  }
  for (size_t param = 0; param < runs[0].params.size(); ++param) {
    const Bytes& first = runs[0].params[param];
    const Bytes& second = runs[1].params[param];
    if (first == second) continue;
    if (first.size() != second.size()) return {.reason = "their parameters have different sizes"};
    ExactResult result{.verdict = ExactResult::Different,
                       .param = param,
                       .matching_kernels = {runs[0].kernels_matching(runs[1]), runs[1].kernels_matching(runs[0])}};
    const size_t width = element_bytes_[param];
    for (size_t at = 0; at < first.size(); at += width) {
      if (std::memcmp(&first[at], &second[at], width) != 0 && result.elements++ == 0) result.first = at / width;
    }
    return result;
  }
  return {.verdict = ExactResult::Same};
}

}  // namespace tir2cl::verify
