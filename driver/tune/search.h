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

  /// Forgets the first `count` spaces, and all that was measured in them.
  void ban(size_t count);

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
  size_t banned_ = 0;
  bool is_banned(const Choice& choice) const { return choice.space && *choice.space < banned_; }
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

  /// Gives up the guessed schedules of one kernel of a variant, or without a kernel the whole variant.
  void ban(size_t variant, std::optional<size_t> kernel);

  /// All measurements as text, and the reverse. Text from a search of other spaces is passed over.
  std::string history() const;
  void replay(const std::string& history);

  const codegen::Variant& variant(const Candidate& candidate) const { return variants_[candidate.variant]; }
  ir::Function build(const Candidate& candidate) const;
  /// Whether the candidate's schedule for a kernel rests on a guessed formula.
  bool is_guess(const Candidate& candidate, size_t kernel) const;

  /// Which kernels cannot be scheduled anew, and why.
  const ir::Diagnostics& obstacles() const { return variants_[0].notes; }

  /// A warning for each kernel of the candidate through which a NaN spreads less far than before.
  ir::Diagnostics caveats(const Candidate& candidate) const;

  /// What became of each kernel, at its line. `subject` is what the first note calls the candidate.
  ir::Diagnostics explain(const Candidate& candidate, std::string_view subject) const;

 private:
  struct State {
    std::vector<KernelSearch> kernels;
    size_t proposals = 0;
    bool is_dry = false;
    bool is_banned = false;
  };

  double best_time(size_t variant) const;
  std::string identity() const;
  std::optional<size_t> next_variant() const;

  std::vector<codegen::Variant> variants_;
  std::vector<State> states_;
  /// With the time of each kernel, in the order of measuring.
  std::vector<std::pair<Candidate, std::vector<double>>> measured_;
  double best_ = HUGE_VAL;
  size_t since_gain_ = 0;
};

}  // namespace tir2cl::driver
