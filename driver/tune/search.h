#pragma once

#include <cmath>
#include <map>
#include <optional>
#include <random>
#include <set>
#include <vector>

#include "codegen/tune/space.h"

namespace tir2cl::driver {

/// What one kernel becomes. Without a space it stays as it is.
struct Choice {
  std::optional<size_t> space;
  codegen::Knobs knobs;
  bool operator==(const Choice&) const = default;
  bool operator<(const Choice& other) const { return std::tie(space, knobs) < std::tie(other.space, other.knobs); }
};

/// Proposes choices for one kernel: first the best by estimate, then variations of the fastest that were measured.
class KernelSearch {
 public:
  KernelSearch(std::vector<std::shared_ptr<const codegen::Space>> spaces, uint64_t seed);

  /// One that was not proposed before; or nothing, if none is left that looks worth trying.
  std::optional<Choice> propose();

  void record(const Choice& choice, double microseconds);

  /// The fastest so far, and its time, which is infinite before anything was measured.
  std::pair<double, Choice> best() const;

 private:
  std::vector<Choice> promising(size_t space);
  codegen::Knobs vary(size_t space, codegen::Knobs knobs);
  std::optional<Choice> vary_a_fast_one();

  std::vector<std::shared_ptr<const codegen::Space>> spaces_;
  std::mt19937_64 random_;
  std::vector<double> lowest_estimates_;
  /// The next comes last.
  std::vector<Choice> seeds_;
  std::set<Choice> proposed_;
  std::multimap<double, Choice> measured_;
};

/// A whole function to try: a variant, and a choice for each of its kernels.
struct Candidate {
  size_t variant = 0;
  std::vector<Choice> choices;
  bool operator==(const Candidate&) const = default;
};

/// Searches all kernels of a function at once: each candidate varies all of them, and each is judged by its own time.
class Search {
 public:
  Search(std::vector<codegen::Variant> variants, uint64_t seed);

  /// Nothing once the search has run dry, or has not gained for long.
  std::optional<Candidate> propose();

  /// Takes the time of each kernel of a candidate that gave the right results.
  void record(const Candidate& candidate, const std::vector<double>& microseconds);

  /// Up to `count` that deserve a careful measurement, the likeliest winner first.
  std::vector<Candidate> finalists(size_t count) const;

  ir::Function build(const Candidate& candidate) const;

  /// Which kernels cannot be scheduled anew, and why.
  const ir::Diagnostics& obstacles() const { return variants_[0].notes; }

  /// What became of each kernel, at its line. `subject` is what the first note calls the candidate.
  ir::Diagnostics explain(const Candidate& candidate, std::string_view subject) const;

 private:
  struct State {
    std::vector<KernelSearch> kernels;
    size_t proposals = 0;
    bool is_dry = false;
  };

  double best_time(size_t variant) const;
  std::optional<size_t> next_variant() const;

  std::vector<codegen::Variant> variants_;
  std::vector<State> states_;
  std::multimap<double, Candidate> measured_;
  double best_ = HUGE_VAL;
  size_t since_gain_ = 0;
};

}  // namespace tir2cl::driver
