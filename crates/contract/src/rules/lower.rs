//! Checks a parsed rule against the schema, and wraps its unsafe operations in guards.
//!
//! The engine reads a misspelt name as null, so every name is followed through the schema here.

use bumpalo::Bump;
use maskwright_schema::{Format, Outline, Schema};
use zen_expression::functions::{
    ClosureFunction, DateMethod, FunctionKind, InternalFunction, MethodKind,
};
use zen_expression::lexer::{ArithmeticOperator, ComparisonOperator, LogicalOperator, Operator};
use zen_expression::parser::Node;

use super::inference::{InferredType, TODAY, is_map, resolve_field};
use super::{guards, syntax};
use crate::graph::with_stack_growth;

const NONDETERMINISM_ERROR: &str =
    "a rule may not read the clock or draw at random; compare with `today`";

type Tree<'a> = &'a Node<'a>;
type Lowered<'a, 's> = Result<(Tree<'a>, InferredType<'s>), String>;

/// The inputs that a rule reads, and the bounds of its loops.
#[derive(Default)]
pub(super) struct Usage {
    pub fields: Vec<String>,
    pub today: bool,
    /// The field that the rule is about, if it is unambiguous.
    pub subject: Option<String>,
    pub loop_depth: u32,
    pub max_literal_length: usize,
}

pub(super) struct Lowering<'a, 's> {
    arena: &'a Bump,
    schema: &'s Schema,
    object: &'s Outline<'s>,
    /// The open loops, innermost last: each one's alias and item.
    loops: Vec<(Option<&'a str>, InferredType<'s>)>,
    usage: Usage,
}

impl<'a, 's> Lowering<'a, 's> {
    pub fn new(arena: &'a Bump, schema: &'s Schema, object: &'s Outline<'s>) -> Self {
        Lowering {
            arena,
            schema,
            object,
            loops: Vec::new(),
            usage: Usage::default(),
        }
    }

    pub fn lower_rule(mut self, tree: Tree<'a>) -> Result<(Tree<'a>, Usage), String> {
        let lowered = self.lower_tree(tree)?;
        let get_field_name = |side: Tree<'_>| match side {
            Node::Identifier(name) if *name != TODAY => Some(syntax::decode_identifiers(name)),
            _ => None,
        };
        self.usage.subject = match (tree, &self.usage.fields[..]) {
            (_, [only]) => Some(only.clone()),
            (
                Node::Binary {
                    left,
                    operator: Operator::Comparison(_),
                    right,
                },
                _,
            ) => get_field_name(left).or_else(|| get_field_name(right)),
            _ => None,
        };
        Ok((lowered, self.usage))
    }

    fn lower_tree(&mut self, tree: Tree<'a>) -> Result<Tree<'a>, String> {
        Ok(self.lower(tree)?.0)
    }

    fn lower_trees(&mut self, trees: &[Tree<'a>]) -> Result<&'a [Tree<'a>], String> {
        let trees: Vec<_> = trees
            .iter()
            .map(|tree| self.lower_tree(tree))
            .collect::<Result<_, _>>()?;
        Ok(self.arena.alloc_slice_copy(&trees))
    }

    fn lower(&mut self, tree: Tree<'a>) -> Lowered<'a, 's> {
        with_stack_growth(|| self.lower_node(tree))
    }

    fn lower_node(&mut self, tree: Tree<'a>) -> Lowered<'a, 's> {
        let mut inferred = InferredType::Unknown;
        let node = match *tree {
            Node::Null | Node::Bool(_) | Node::Number(_) => return Ok((tree, inferred)),
            Node::String(text) => {
                Node::String(self.arena.alloc_str(&syntax::decode_identifiers(text)))
            }
            Node::Parenthesized(inner) => return self.lower(inner),
            Node::Pointer => {
                let (_, item) = self
                    .loops
                    .last()
                    .ok_or("`#` has a meaning only inside map, filter, all and the like")?;
                return Ok((tree, item.clone()));
            }
            Node::Identifier(name) => {
                match self.loops.iter().rfind(|(alias, _)| *alias == Some(name)) {
                    Some((_, item)) => return Ok((tree, item.clone())),
                    None => return self.lower_name(&syntax::decode_identifiers(name)),
                }
            }
            Node::Member {
                node: Node::Root,
                property: Node::String(name),
            } => return self.lower_name(&syntax::decode_identifiers(name)),
            Node::Member { node, property } => return self.lower_member(node, property),
            Node::Binary {
                left,
                operator,
                right,
            } => return self.lower_binary(left, operator, right),
            Node::FunctionCall {
                ref kind,
                arguments,
            } => return self.lower_call(kind, arguments),
            Node::MethodCall {
                ref kind,
                this,
                arguments,
            } => return Ok((self.lower_method(kind, this, arguments)?, inferred)),
            Node::TemplateString(parts) => Node::TemplateString(self.lower_trees(parts)?),
            Node::Array(items) => {
                self.usage.max_literal_length = self.usage.max_literal_length.max(items.len());
                inferred = InferredType::List(Box::new(InferredType::Unknown));
                Node::Array(self.lower_trees(items)?)
            }
            Node::Slice { node, from, to } => {
                let (node, container) = self.lower(node)?;
                let node = guards::apply(self.arena, guards::INDEXABLE, node);
                inferred = container;
                let (from, to) = (
                    from.map(|from| self.lower_tree(from)),
                    to.map(|to| self.lower_tree(to)),
                );
                Node::Slice {
                    node,
                    from: from.transpose()?,
                    to: to.transpose()?,
                }
            }
            Node::Conditional {
                condition,
                on_true,
                on_false,
            } => Node::Conditional {
                condition: self.lower_tree(condition)?,
                on_true: self.lower_tree(on_true)?,
                on_false: self.lower_tree(on_false)?,
            },
            Node::Unary { node, operator } => Node::Unary {
                node: self.lower_tree(node)?,
                operator,
            },
            Node::Assignments { .. } => return Err("`=` assigns; write `==` to compare".to_owned()),
            Node::Interval { .. } => {
                return Err("a range may only follow `in`, as in `age in [18..65]`".to_owned());
            }
            Node::Root => {
                return Err(r#"`$root` needs a field's name, as in $root["unit price"]"#.to_owned());
            }
            Node::Object(_) | Node::Closure { .. } | Node::Error { .. } => {
                return Err("a rule may not build an object".to_owned());
            }
        };
        Ok((self.arena.alloc(node), inferred))
    }

    fn lower_name(&mut self, name: &str) -> Lowered<'a, 's> {
        let tree = self
            .arena
            .alloc(Node::Identifier(self.arena.alloc_str(name)));
        if name == TODAY {
            self.usage.today = true;
            return match self.object.field(TODAY) {
                Some(_) => Err("`today` is both the date and a field; rename the field".to_owned()),
                None => Ok((tree, InferredType::Unknown)),
            };
        }
        let field = resolve_field(self.object, name)?;
        if !self.usage.fields.iter().any(|other| other == name) {
            self.usage.fields.push(name.to_owned());
        }
        Ok((tree, InferredType::Field(field)))
    }

    fn lower_member(&mut self, node: Tree<'a>, property: Tree<'a>) -> Lowered<'a, 's> {
        let ((mut node, owner), property) = (self.lower(node)?, self.lower_tree(property)?);
        if !matches!(property, Node::String(_)) {
            node = guards::apply(self.arena, guards::INDEXABLE, node);
        }
        let inferred = match (property, owner) {
            (Node::String(name), InferredType::Field(owner)) => {
                InferredType::Field(match owner.field(name) {
                    Some(field) => field,
                    None if is_map(&owner) => owner.other_fields(),
                    None => resolve_field(&owner, name)?,
                })
            }
            (Node::String(name), InferredType::List(_)) => {
                return Err(format!(
                    "a list has no field `{name}`; use map(list, #.{name})"
                ));
            }
            (_, owner) => owner.item(),
        };
        Ok((self.arena.alloc(Node::Member { node, property }), inferred))
    }

    fn lower_binary(
        &mut self,
        left: Tree<'a>,
        operator: Operator,
        right: Tree<'a>,
    ) -> Lowered<'a, 's> {
        use ComparisonOperator::{Equal, In, NotEqual, NotIn};
        let (mut left, left_type) = self.lower(left)?;
        let (mut right, right_type) = match (operator, right) {
            (
                Operator::Comparison(In | NotIn),
                &Node::Interval {
                    left: from,
                    right: to,
                    left_bracket,
                    right_bracket,
                },
            ) => {
                let (from, to) = (self.lower(from)?, self.lower(to)?);
                let mut parts = [left, from.0, to.0];
                if [&left_type, &from.1, &to.1]
                    .into_iter()
                    .any(InferredType::is_date)
                {
                    parts = parts.map(|part| guards::apply(self.arena, guards::AS_DATE, part));
                }
                left = parts[0];
                let range = Node::Interval {
                    left: parts[1],
                    right: parts[2],
                    left_bracket,
                    right_bracket,
                };
                (&*self.arena.alloc(range), InferredType::Unknown)
            }
            _ => self.lower(right)?,
        };
        match operator {
            // The engine finds no two lists or objects equal.
            Operator::Comparison(Equal | NotEqual)
                if left_type.is_container() && right_type.is_container() =>
            {
                return Err("lists and objects cannot be compared whole; compare their lengths or their fields".to_owned());
            }
            Operator::Comparison(Equal | NotEqual | In | NotIn) => {
                let is_equality = matches!(operator, Operator::Comparison(Equal | NotEqual));
                if is_equality && left_type.may_be_container() && right_type.may_be_container() {
                    left = guards::apply(self.arena, guards::SCALAR, left);
                }
                if left_type.has_format(Format::DateTime) {
                    left = guards::apply(self.arena, guards::INSTANT, left);
                }
                if right_type.has_format(Format::DateTime) {
                    right = guards::apply(self.arena, guards::INSTANT, right);
                }
            }
            // Two strings have no order, but a date and a string have.
            Operator::Comparison(_) if left_type.is_date() || right_type.is_date() => {
                left = guards::apply(self.arena, guards::AS_DATE, left);
            }
            _ => {}
        }
        let tree = self.arena.alloc(Node::Binary {
            left,
            operator,
            right,
        });
        Ok(match operator {
            Operator::Arithmetic(ArithmeticOperator::Divide | ArithmeticOperator::Modulus) => (
                guards::apply(self.arena, guards::NUMBER, tree),
                InferredType::Unknown,
            ),
            Operator::Logical(LogicalOperator::NullishCoalescing) => (tree, left_type),
            _ => (tree, InferredType::Unknown),
        })
    }

    fn lower_call(&mut self, kind: &FunctionKind, arguments: &[Tree<'a>]) -> Lowered<'a, 's> {
        let mut inferred = InferredType::Unknown;
        let arguments = match (kind, arguments) {
            (FunctionKind::Closure(function), &[list, &Node::Closure { body, alias }]) => {
                let (list, container) = self.lower(list)?;
                self.loops.push((alias, container.item()));
                self.usage.loop_depth = self.usage.loop_depth.max(self.loops.len() as u32);
                let (body, result) = self.lower(body)?;
                self.loops.pop();
                inferred = match function {
                    ClosureFunction::Filter => container,
                    ClosureFunction::Map => InferredType::List(Box::new(result)),
                    ClosureFunction::FlatMap => InferredType::List(Box::new(result.item())),
                    _ => InferredType::Unknown,
                };
                &*self
                    .arena
                    .alloc_slice_copy(&[list, self.arena.alloc(Node::Closure { body, alias })])
            }
            (FunctionKind::Internal(InternalFunction::Len), &[value]) => {
                return Ok((
                    guards::apply(self.arena, guards::LENGTH, self.lower_tree(value)?),
                    inferred,
                ));
            }
            (FunctionKind::Internal(InternalFunction::Values), &[object]) => {
                let (object, container) = self.lower(object)?;
                if let InferredType::Field(container) = container {
                    let mut members = container.other_members();
                    members.extend(container.properties().map(|(_, node)| node));
                    let values = Outline::possible(self.schema, &members);
                    inferred = InferredType::List(Box::new(InferredType::Field(values)));
                }
                &*self.arena.alloc_slice_copy(&[object])
            }
            (FunctionKind::Internal(InternalFunction::Rand), _)
            | (FunctionKind::Internal(InternalFunction::Date), []) => {
                return Err(NONDETERMINISM_ERROR.to_owned());
            }
            (FunctionKind::Internal(InternalFunction::Date), _) => {
                self.lower_date_arguments(arguments)?
            }
            (FunctionKind::Deprecated(name), _) => {
                return Err(format!(
                    "`{name}` is not available; use d(), as in d(due).year() or due >= today"
                ));
            }
            _ => self.lower_trees(arguments)?,
        };
        Ok((
            self.arena.alloc(Node::FunctionCall {
                kind: kind.clone(),
                arguments,
            }),
            inferred,
        ))
    }

    fn lower_method(
        &mut self,
        kind: &MethodKind,
        this: Tree<'a>,
        arguments: &[Tree<'a>],
    ) -> Result<Tree<'a>, String> {
        use DateMethod::{
            Add, Diff, IsAfter, IsBefore, IsSame, IsSameOrAfter, IsSameOrBefore, IsToday,
            IsTomorrow, IsValid, IsYesterday, Set, Sub,
        };
        let MethodKind::DateMethod(method) = kind;
        let this = match (method, this) {
            (IsToday | IsTomorrow | IsYesterday, _) => return Err(NONDETERMINISM_ERROR.to_owned()),
            // `isValid` must receive an invalid date unguarded.
            (
                IsValid,
                Node::FunctionCall {
                    kind: kind @ FunctionKind::Internal(InternalFunction::Date),
                    arguments: arguments @ [_, ..],
                },
            ) => &*self.arena.alloc(Node::FunctionCall {
                kind: kind.clone(),
                arguments: self.lower_trees(arguments)?,
            }),
            _ => match self.lower(this)? {
                (this, InferredType::Field(_)) => guards::apply(self.arena, guards::AS_DATE, this),
                (this, _) => this,
            },
        };
        let arguments = match method {
            Diff | IsSame | IsBefore | IsAfter | IsSameOrBefore | IsSameOrAfter => {
                self.lower_date_arguments(arguments)?
            }
            _ => self.lower_trees(arguments)?,
        };
        let call = self.arena.alloc(Node::MethodCall {
            kind: kind.clone(),
            this,
            arguments,
        });
        Ok(match method {
            Add | Sub | Set => guards::apply(self.arena, guards::IN_CALENDAR, call),
            _ => call,
        })
    }

    /// Lowers arguments of which the first must be a real date.
    fn lower_date_arguments(&mut self, arguments: &[Tree<'a>]) -> Result<&'a [Tree<'a>], String> {
        let arguments = self.arena.alloc_slice_copy(self.lower_trees(arguments)?);
        if let Some(first) = arguments.first_mut() {
            *first = guards::apply(self.arena, guards::REAL_DATE, first);
        }
        Ok(arguments)
    }
}
