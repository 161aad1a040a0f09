#pragma once

#include <optional>
#include <string>
#include <vector>

#include "driver/check/implementation.h"
#include "driver/check/layers.h"
#include "tune/timing.h"
#include "verify/comparison/reference.h"
#include "verify/comparison/witness.h"

namespace tir2cl::driver {

struct DiffResult;

struct DiffOptions {
  verify::ReferenceOptions reference;
  /// No time is taken if `timing.seconds` is 0.
  tune::TimingOptions timing;
  /// About how long to search for an input that shows a difference, where none is proved not to exist.
  double search_seconds = verify::SearchRequest::kUsualSeconds;
  /// If set, it gets each result as soon as that and all before it are known. Calls do not overlap.
  std::function<void(const DiffResult&)> on_result = {};
};

struct DiffResult {
  enum Verdict : uint8_t {
    /// Bit for bit, on every input tried.
    Identical,
    WithinRounding,
    Different,
    /// The sanitiser shows that a side has no defined result, such as through a race or an endless loop.
    Undefined,
    /// No input that was made up gives the old side a result to compare with.
    NeedsInputs,
  };
  std::string function;
  Verdict verdict = Identical;
  DeviceName device;
  /// What the sanitiser says of each side's TIR. Warnings are left out unless only the new side has them.
  ir::Diagnostics old_diagnostics, new_diagnostics;
  verify::ChosenSizes chosen_sizes;
  /// Each output for the ordinary inputs and then for the witness, with the old side's values as the expected ones.
  verify::Comparisons comparisons;
  verify::Proof proof;
  /// The ordinary one, and those of the search.
  size_t inputs_tried = 0;
  /// The input that showed the sides to differ, or the new one to be undefined.
  std::optional<verify::Witness> witness;
  std::optional<verify::NeededInputs> needed_inputs;
  /// Only if the sides agree, and ran on a device.
  std::optional<tune::SpeedRatio> speed;
  /// Set with `speed`.
  bool is_half_emulated = false;
  /// For a model, which gets neither a proof nor a witness.
  std::optional<LayerReport> layers = {};

  bool agrees() const { return verdict == Identical || verdict == WithinRounding; }
};

/// Runs the same inputs through both sides on one of `devices`, compares the outputs, looks for a proof or a witness
/// (see `search`), and races the sides if they agree.
/// Two lone functions are compared whatever they are called. Otherwise functions pair up by name, and a pair that
/// compiles to the same kernels and launches is left out. Throws InputError if names or parameters do not match.
/// Two models are compared layer by layer. If both have TIR, a result follows for each TIR function that was edited.
std::vector<DiffResult> diff(const Implementation& old_side, const Implementation& new_side,
                             std::span<const DevicePtr> devices, const DiffOptions& options = {},
                             const Monitor& monitor = {});

/// The witnesses among the results, as an argument file in `folder` and the tensors that it names. That file comes
/// last. Makes the folder if there are any. An empty name for it gives no files.
std::vector<SavedFile> witness_files(std::span<const DiffResult> results, const std::filesystem::path& folder);

}  // namespace tir2cl::driver
