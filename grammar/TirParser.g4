// The subset of Python that TVMScript uses. It knows no `T.*` names.
//
// The start rule is one logical line, so that a fault costs only its own line, and memory stays in the cache.
// frontend/lexer.cpp makes the tokens, and frontend/layout.cpp nests the lines by their indentation.
// Every decision is LL(1), which ANTLR turns into a plain switch: a cold run has no prediction cache to warm.
// To keep it so, an expression is a flat list here, and frontend/parser.cpp applies Python's precedence.
parser grammar TirParser;

// In the order of `Symbol` in frontend/syntax.h.
tokens {
  Name, Integer, Float, String,
  LeftParen, RightParen, LeftBracket, RightBracket, LeftBrace, RightBrace,
  Comma, Colon, Semicolon, Dot, At, Arrow, Assign, Update,
  Plus, Minus, Star, Slash, SlashSlash, Percent, Power, ShiftLeft, ShiftRight, Ampersand, Bar, Caret, Tilde,
  Less, LessEqual, Greater, GreaterEqual, Equal, NotEqual,
  And, Or, Not, If, Elif, Else, For, In, While, With, As, Def, Lambda, Return, Assert, Pass, Break, Continue
}

line
  : ( head=header Colon body=statements?
    | body=statements
    | At decorator=expression
    ) EOF
  ;

header
  : Def name=Name (LeftBracket sizes=items RightBracket)? LeftParen parameters=items RightParen
    (Arrow returned=expression)?
  | (If | Elif | While) condition=expression
  | Else
  | For targets=expressions In range=expression
  | With scopes+=scope (Comma scopes+=scope)*
  ;

scope : value=expression (As target=expression)? ;

statements : list+=statement (Semicolon list+=statement?)* ;

statement
  : Pass
  | Break
  | Continue
  | Return value=expressions?
  | Assert value=expressions
  | target=expressions (Colon annotation=expression)? (op=(Assign | Update) value=expressions)?
  ;

expressions : list+=expression (commas+=Comma list+=expression?)* ;

expression
  : operands+=operand
    ( operators+=( If | Else | Or | And
                 | Less | LessEqual | Greater | GreaterEqual | Equal | NotEqual
                 | Bar | Caret | Ampersand | ShiftLeft | ShiftRight
                 | Plus | Minus | Star | Slash | SlashSlash | Percent | Power )
      operands+=operand
    )*
  ;

operand
  : prefixes+=prefix*
    ( leaf=(Name | Integer | Float | String)
    | leaf=LeftParen inner=items close=RightParen
    | leaf=LeftBracket inner=items close=RightBracket
    | leaf=LeftBrace inner=items close=RightBrace
    )
    trailers+=trailer*
  ;

prefix
  : Plus
  | Minus
  | Tilde
  | Not
  | Lambda (names+=Name (Comma names+=Name)*)? Colon
  ;

trailer
  : Dot Name
  | LeftParen inner=items RightParen
  | LeftBracket inner=items RightBracket
  ;

items : list+=item (Comma list+=item)* ;

// An argument, a subscript, a slice, a dictionary's entry or a parameter. Empty after a trailing comma.
item : first=expression? (colon=Colon second=expression? (Colon third=expression?)?)? (Assign value=expression)? ;
