#include "analysis/print/expression_parser.h"

#include <algorithm>
#include <map>
#include <utility>

#include "analysis/print/c_tokens.h"
#include "analysis/print/c_types.h"
#include "analysis/print/print_helpers.h"

namespace tracerd {
namespace {

// These bound the parser's stack, and the closures' stack and size. Real formats need a tenth.
constexpr int kMaxNesting = 200;
constexpr size_t kMaxOperations = 2000;

int PrecedenceOf(const Token& token) {
  constexpr std::string_view kLevels[] = {" || ",    " && ",        " | ",     " ^ ",   " & ",
                                          " == != ", " < > <= >= ", " << >> ", " + - ", " * / % "};
  for (int level = 0; token.kind == Token::Kind::kPunctuator && level < std::ssize(kLevels);
       ++level) {
    if (kLevels[level].find(" " + token.text + " ") != std::string_view::npos) return level + 1;
  }
  return 0;
}

class Parser {
 public:
  Parser(std::string_view source, const EventFormat& format, const KernelDescription& kernel)
      : tokens_(SplitIntoTokens(source)), format_(format), kernel_(kernel) {}

  ParsedArgument Parse() {
    Expression value = Conditional();
    if (has_failed_ || Peek().kind != Token::Kind::kEnd)
      return {Expression::Unknown("C that goes beyond an expression"), nullptr};
    return {std::move(value), flag_names_};
  }

 private:
  struct Local {
    Expression value;
    size_t operations = 0;
  };

  const Token& Peek(size_t ahead = 0) const {
    return tokens_[std::min(next_ + ahead, tokens_.size() - 1)];
  }

  const Token& Take() {
    const Token& token = Peek();
    ++next_;
    return token;
  }

  bool Sees(std::string_view text, size_t ahead = 0) const {
    const Token& token = Peek(ahead);
    return (token.kind == Token::Kind::kPunctuator || token.kind == Token::Kind::kName) &&
           token.text == text;
  }

  bool Accept(std::string_view text) { return Sees(text) && ++next_ != 0; }

  void Expect(std::string_view text) {
    if (!Accept(text)) Fail();
  }

  Expression Fail() {
    has_failed_ = true;
    next_ = tokens_.size();
    return Expression::Unknown("a mistake");
  }

  Expression Count(Expression value, size_t operations = 1) {
    if (!value.constant) operations_ += operations;
    return operations_ > kMaxOperations ? Fail() : std::move(value);
  }

  Expression Nested(Expression (Parser::*parse)()) {
    Expression value = ++nesting_ > kMaxNesting ? Fail() : (this->*parse)();
    --nesting_;
    return value;
  }

  Expression Conditional() {
    Expression condition = Binary(1);
    if (!Accept("?")) return condition;
    Expression if_true = Sees(":") ? Count(condition, operations_) : Nested(&Parser::Conditional);
    Expect(":");
    return Count(
        ApplyConditional(std::move(condition), std::move(if_true), Nested(&Parser::Conditional)));
  }

  Expression Binary(int least_precedence) {
    Expression left = Nested(&Parser::Unary);
    for (int precedence = 0; (precedence = PrecedenceOf(Peek())) >= least_precedence;) {
      const std::string& op = Take().text;
      left = Count(ApplyBinary(op, std::move(left), Binary(precedence + 1)));
    }
    return left;
  }

  Expression Unary() {
    for (const std::string_view op : {"-", "+", "!", "~", "&", "*"}) {
      if (Accept(op)) return Count(ApplyUnary(op, Nested(&Parser::Unary)));
    }
    if (Accept("sizeof")) return SizeOf();
    if (!SeesCast()) return Postfix();
    Expect("(");
    const std::optional<CType> type = TypeName(false);
    Expect(")");
    Expression operand = Nested(&Parser::Unary);
    return type ? Count(ApplyCast(*type, std::move(operand))) : std::move(operand);
  }

  bool SeesCast() const {
    if (!Sees("(") || Peek(1).kind != Token::Kind::kName) return false;
    if (IsTypeWord(Peek(1).text)) return true;
    // An unknown name is a type's if an operand follows.
    const Token::Kind after = Peek(3).kind;
    return (Sees("*", 2) && Sees(")", 3)) ||
           (Sees(")", 2) &&
            (Sees("(", 3) || after == Token::Kind::kName || after == Token::Kind::kNumber));
  }

  std::optional<CType> TypeName(bool before_declarator) {
    std::vector<std::string_view> words;
    std::optional<CType> borrowed;
    while ((Peek().kind == Token::Kind::kName || Sees("*")) &&
           !(before_declarator && Sees("=", 1))) {
      if (Accept("typeof") || Accept("__typeof__")) {
        Expect("(");
        borrowed = Nested(&Parser::Conditional).type;
        Expect(")");
      } else {
        words.push_back(Take().text);
      }
    }
    return borrowed ? borrowed : FindType(words, kernel_.long_size);
  }

  Expression SizeOf() {
    std::optional<uint32_t> size;
    if (SeesCast()) {
      Expect("(");
      if (Sees("struct") && Sees("page", 1)) size = StructPageSize(kernel_.long_size);
      if (const std::optional<CType> type = TypeName(false)) size = type->size;
      Expect(")");
    } else if (const Expression operand = Nested(&Parser::Unary); operand.is_known()) {
      size = operand.field && !operand.integer ? format_.fields[*operand.field].size
                                               : operand.type.size;
    }
    return size ? Expression::Constant(*size, {kernel_.long_size, false})
                : Expression::Unknown("a structure's size");
  }

  Expression Postfix() {
    Expression value = Primary();
    while (Sees("[") || Sees(".") || Sees("->")) {
      if (Take().text == "[") {
        value = Count(ApplyIndex(std::move(value), Conditional()));
        Expect("]");
      } else {
        const std::string& member = Take().text;
        value = value.problem == kRecord ? FieldNamed(member)
                                         : Expression::Unknown("a structure's layout");
      }
    }
    return value;
  }

  Expression Primary() {
    if (Accept("(")) {
      Expression value = Accept("{") ? Block() : Conditional();
      Expect(")");
      return value;
    }
    const Token& token = Take();
    switch (token.kind) {
      case Token::Kind::kNumber:
        return ParseNumberLiteral(token.text, kernel_.long_size);
      case Token::Kind::kString:
        return Expression::Literal(token.text);
      case Token::Kind::kCharacter:
        return Expression::Constant(static_cast<uint8_t>(token.text[0]));
      case Token::Kind::kName:
        return Accept("(") ? Count(Call(token.text)) : Named(token.text);
      default:
        return Fail();
    }
  }

  Expression Named(const std::string& name) {
    if (name == "REC") return Expression::Unknown(std::string(kRecord));
    if (const auto local = locals_.find(name); local != locals_.end())
      return Count(local->second.value, local->second.operations);
    // Helpers such as __get_str take a bare field.
    return format_.FindField(name) != nullptr ? FieldNamed(name) : FindConstant(name, kernel_);
  }

  Expression FieldNamed(const std::string& name) const {
    const auto field = std::ranges::find(format_.fields, name, &FieldFormat::name);
    if (field != format_.fields.end())
      return Expression::OfField(*field, field - format_.fields.begin(), kernel_.long_size);
    if (name == "common_pid")
      return {.integer = [](Evaluation& e) { return static_cast<uint64_t>(e.event.pid); }};
    return Expression::Unknown("a field that the format lacks");
  }

  // A statement expression of the kind that min() and max() expand to.
  Expression Block() {
    Expression value = Expression::Unknown("an empty block");
    while (!has_failed_ && !Accept("}")) {
      if (Sees("_Static_assert") || Sees("do") || Sees(";")) {
        SkipStatement();
        continue;
      }
      if (Peek().kind == Token::Kind::kName && IsTypeWord(Peek().text)) {
        Declaration();
      } else {
        value = Conditional();
      }
      Expect(";");
    }
    return value;
  }

  void Declaration() {
    const std::optional<CType> type = TypeName(true);
    const std::string& name = Take().text;
    Expect("=");
    const size_t before = operations_;
    Expression value = Conditional();
    locals_[name] = {type ? ApplyCast(*type, std::move(value)) : std::move(value),
                     operations_ - before + 1};
  }

  void SkipStatement() {
    for (int depth = 0; Peek().kind != Token::Kind::kEnd && !(depth == 0 && Accept(";")); ++next_)
      depth += Sees("{") ? 1 : Sees("}") ? -1 : 0;
  }

  Expression Call(const std::string& name) {
    const auto table = std::make_shared<NameTable>();
    HelperCall call{name, {}, table};
    bool has_table_ended = false;
    while (!has_failed_ && !Accept(")")) {
      if (Accept("{")) {
        TableEntry(name.ends_with("_u64") ? 8 : kernel_.long_size, table.get(), &has_table_ended);
      } else {
        call.arguments.push_back(Conditional());
      }
      if (!Sees(")")) Expect(",");
    }
    if (name == "__print_flags" && !flag_names_) flag_names_ = table;
    return CallHelper(std::move(call), kernel_);
  }

  void TableEntry(uint32_t value_size, NameTable* table, bool* has_ended) {
    Expression value;
    Expression name;
    const size_t before = operations_;
    if (!Sees("}")) value = Conditional();
    if (Accept(",") && !Sees("}")) name = Conditional();
    Accept(",");
    Expect("}");
    operations_ = before;
    if (!name.literal) *has_ended = true;
    if (*has_ended || !name.literal) return;
    if (value.constant) {
      table->entries.push_back({CType{value_size, false}.Fit(*value.constant), *name.literal});
    } else {
      table->is_partial = true;
    }
  }

  static constexpr std::string_view kRecord = "the record's address";

  const std::vector<Token> tokens_;
  const EventFormat& format_;
  const KernelDescription& kernel_;
  std::map<std::string, Local> locals_;
  std::shared_ptr<const NameTable> flag_names_;
  size_t next_ = 0;
  size_t operations_ = 0;
  int nesting_ = 0;
  bool has_failed_ = false;
};

}  // namespace

ParsedArgument ParseArgument(std::string_view source, const EventFormat& format,
                             const KernelDescription& kernel) {
  return Parser(source, format, kernel).Parse();
}

}  // namespace tracerd
