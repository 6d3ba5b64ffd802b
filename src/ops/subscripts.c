#include "ops/subscripts.h"

#include <stdio.h>
#include <string.h>

enum { NO_ELLIPSIS = -1, NAME_BYTES = 24, SHOWN_BYTES = 80 };

/* One operand's or the result's subscripts, as written. */
typedef struct term {
  int64_t letter_count; /* of which only the first MF_MAX_RANK are kept */
  int64_t ellipsis;     /* how many letters come before it */
  uint8_t letters[MF_MAX_RANK];
} term;

typedef struct parser {
  mf_call *call;
  const char *spec, *next;
  int uses[MF_LETTERS];
  int spread_ndim; /* the shape to which all ellipses broadcast */
  int64_t spread[MF_MAX_RANK];
} parser;

static int label_of(char c) {
  return c >= 'A' && c <= 'Z' ? c - 'A' : c >= 'a' && c <= 'z' ? c - 'a' + 26 : -1;
}
static char letter_of(int label) { return (char)(label < 26 ? 'A' + label : 'a' + label - 26); }

static bool refuse_spec(const parser *p, const char *expected, const char *flaw) {
  char shown[SHOWN_BYTES + sizeof "..."];
  snprintf(shown, sizeof shown, "%.*s%s", SHOWN_BYTES, p->spec, strlen(p->spec) > SHOWN_BYTES ? "..." : "");
  return MF_REFUSE(p->call, MF_INVALID_ARGUMENT, "{} must have {}, but \"{}\" has {}",
                   MF_TEXT("param", "spec"), MF_TEXT("expected", expected), MF_TEXT("value", shown),
                   MF_TEXT(NULL, flaw));
}

static bool refuse_character(const parser *p, const char *expected) {
  char flaw[64], c = *p->next;
  snprintf(flaw, sizeof flaw, c >= ' ' && c <= '~' ? "'%c' at position %td" : "byte %d at position %td",
           (unsigned char)c, p->next - p->spec + p->call->origin);
  return refuse_spec(p, expected, flaw);
}

static bool refuse_letter(const parser *p, const char *expected, int label, const char *how) {
  char flaw[64];
  snprintf(flaw, sizeof flaw, "'%c' %s", letter_of(label), how);
  return refuse_spec(p, expected, flaw);
}

static bool takes(parser *p, const char *token) {
  bool matches = strncmp(p->next, token, strlen(token)) == 0;
  if (matches) p->next += strlen(token);
  return matches;
}

/* Stops at the first thing that cannot continue the term. */
static void parse_term(parser *p, term *t) {
  *t = (term){.ellipsis = NO_ELLIPSIS};
  for (;;) {
    int label = label_of(*p->next);
    if (label >= 0) {
      if (t->letter_count < MF_MAX_RANK) t->letters[t->letter_count] = (uint8_t)label;
      t->letter_count++;
      p->next++;
    } else if (t->ellipsis == NO_ELLIPSIS && takes(p, "...")) {
      t->ellipsis = t->letter_count;
    } else if (!takes(p, " ")) {
      return;
    }
  }
}

/* `terms` has room for `count` operands and then the result. */
static bool parse(parser *p, term *terms, int64_t count, bool *names_result) {
  int64_t found = 0;
  do {
    parse_term(p, &terms[found < count ? found : count]);
    found++;
  } while (takes(p, ","));
  *names_result = takes(p, "->");
  if (*names_result) parse_term(p, &terms[count]);
  if (*p->next)
    return refuse_character(p, *names_result
                                   ? "only letters and one \"...\" after \"->\""
                                   : "letters and one \"...\" at most between its commas and \"->\"");
  char flaw[64];
  snprintf(flaw, sizeof flaw, "%lld for %lld", (long long)found, (long long)count);
  return found == count || refuse_spec(p, "one term for each operand", flaw);
}

/* The term has few enough letters to leave room for `spread_ndim` axes. */
static void spell_out(const term *t, int spread_ndim, mf_labels *labels) {
  labels->count = 0;
  for (int i = 0; i <= t->letter_count; i++) {
    for (int back = spread_ndim - 1; i == t->ellipsis && back >= 0; back--)
      labels->at[labels->count++] = (uint8_t)(MF_LETTERS + back);
    if (i < t->letter_count) labels->at[labels->count++] = t->letters[i];
  }
}

/* A size of 1 broadcasts against other operands, but a diagonal must be square. */
static bool check_sizes(parser *p, const char *name, const mf_tensor *x, const mf_labels *labels,
                        int64_t *sizes) {
  const int64_t *shape = mf_tensor_shape(x);
  for (int d = 0; d < labels->count; d++) {
    int label = labels->at[d], first = 0;
    if (label >= MF_LETTERS) continue;
    while (labels->at[first] != label) first++;
    p->uses[label]++;
    if (sizes[label] == 1) sizes[label] = shape[first];
    if (shape[d] == shape[first] && (shape[d] == 1 || shape[d] == sizes[label])) continue;
    int64_t expected[MF_MAX_RANK];
    memcpy(expected, shape, (size_t)labels->count * sizeof *shape);
    expected[d] = first < d ? shape[first] : sizes[label];
    const char letter[] = {letter_of(label), '\0'};
    return MF_REFUSE(p->call, MF_SHAPE_MISMATCH,
                     "{} must have shape {}, not {}: '{}' has size {} before, and {} here",
                     MF_TEXT("operand", name), MF_SHAPE("expected", labels->count, expected),
                     MF_SHAPE("actual", labels->count, shape), MF_TEXT(NULL, letter),
                     MF_INT(NULL, expected[d]), MF_INT(NULL, shape[d]));
  }
  return true;
}

static bool label_operand(parser *p, const term *t, const mf_tensor *x, int index,
                          mf_subscripts *subscripts) {
  char name[NAME_BYTES];
  snprintf(name, sizeof name, "operand %d", index + p->call->origin);
  int ndim = mf_tensor_ndim(x);
  if (!mf_check_rank_limit(p->call, t->letter_count) ||
      !(t->ellipsis == NO_ELLIPSIS ? mf_check_rank : mf_check_min_rank)(p->call, name, ndim,
                                                                        (int)t->letter_count))
    return false;
  int spread_ndim = ndim - (int)t->letter_count;
  spell_out(t, spread_ndim, &subscripts->operands[index]);
  return (spread_ndim == 0 || mf_merge_shapes(p->call, &p->spread_ndim, p->spread, spread_ndim,
                                              mf_tensor_shape(x) + t->ellipsis)) &&
         check_sizes(p, name, x, &subscripts->operands[index], subscripts->sizes);
}

/* The ellipsis, and then the letters that are used once. */
static void imply_result(const parser *p, term *t) {
  *t = (term){.ellipsis = 0};
  for (int label = 0; label < MF_LETTERS; label++) {
    if (p->uses[label] != 1) continue;
    if (t->letter_count < MF_MAX_RANK) t->letters[t->letter_count] = (uint8_t)label;
    t->letter_count++;
  }
}

static bool check_result(const parser *p, const term *t) {
  if (p->spread_ndim > 0 && t->ellipsis == NO_ELLIPSIS)
    return refuse_spec(p, "\"...\" in the result when it stands for any axes", "none there");
  if (!mf_check_rank_limit(p->call, t->letter_count + p->spread_ndim)) return false;
  for (int i = 0; i < t->letter_count; i++) {
    int label = t->letters[i];
    if (p->uses[label] == 0)
      return refuse_letter(p, "only the operands' letters in the result", label, "there alone");
    if (memchr(t->letters, label, (size_t)i))
      return refuse_letter(p, "no letter twice in the result", label, "twice");
  }
  return true;
}

bool mf_read_subscripts(mf_call *call, const char *spec, const mf_tensor *const *operands, int64_t count,
                        mf_subscripts *subscripts) {
  if (!mf_check_present(call, spec, "spec")) return false;
  if (count > MF_MAX_EINSUM_OPERANDS)
    return MF_REFUSE(call, MF_LIMIT_EXCEEDED, "there can be at most {} operands, not {}",
                     MF_INT("limit", MF_MAX_EINSUM_OPERANDS), MF_INT("actual", count),
                     MF_TEXT("what", "operands"));
  parser p = {.call = call, .spec = spec, .next = spec};
  term terms[MF_MAX_EINSUM_OPERANDS + 1];
  bool names_result;
  if (!parse(&p, terms, count, &names_result)) return false;
  for (int label = 0; label < MF_LABELS; label++) subscripts->sizes[label] = 1;
  for (int i = 0; i < count; i++)
    if (!label_operand(&p, &terms[i], operands[i], i, subscripts)) return false;
  for (int back = 0; back < p.spread_ndim; back++)
    subscripts->sizes[MF_LETTERS + back] = p.spread[p.spread_ndim - 1 - back];
  if (!names_result) imply_result(&p, &terms[count]);
  if (!check_result(&p, &terms[count])) return false;
  spell_out(&terms[count], p.spread_ndim, &subscripts->result);
  return true;
}
