//! A byte trie in which each node's children are contiguous.

/// A node. The root is 0.
pub(crate) type TrieNode = u32;

#[derive(Clone, Copy, Default)]
struct Node {
    first_child: u32,
    /// The one value itself, or where several start in `values`.
    value: u32,
    value_count: u32,
    child_count: u16,
    byte: u8,
}

pub(crate) struct Trie {
    nodes: Vec<Node>,
    values: Vec<u32>,
}

impl Trie {
    pub const ROOT: TrieNode = 0;

    pub fn new(mut entries: Vec<(&[u8], u32)>) -> Trie {
        entries.sort_by_cached_key(|&(key, value)| {
            let mut lead = [0; 8];
            let len = key.len().min(8);
            lead[..len].copy_from_slice(&key[..len]);
            (u64::from_be_bytes(lead), key, value)
        });
        let mut trie = Trie {
            nodes: vec![Node::default()],
            values: Vec::new(),
        };
        let mut pending = vec![(0, 0, &entries[..])];
        while let Some((index, depth, entries)) = pending.pop() {
            let (here, below) =
                entries.split_at(entries.partition_point(|entry| entry.0.len() == depth));
            let first_child = trie.nodes.len();
            for group in below.chunk_by(|a, b| a.0[depth] == b.0[depth]) {
                pending.push((trie.nodes.len(), depth + 1, group));
                trie.nodes.push(Node {
                    byte: group[0].0[depth],
                    ..Node::default()
                });
            }
            let value = match here {
                [only] => only.1,
                _ => {
                    trie.values.extend(here.iter().map(|entry| entry.1));
                    (trie.values.len() - here.len()) as u32
                }
            };
            trie.nodes[index] = Node {
                first_child: first_child as u32,
                value,
                value_count: here.len() as u32,
                child_count: (trie.nodes.len() - first_child) as u16,
                byte: trie.nodes[index].byte,
            };
        }
        trie.nodes.shrink_to_fit();
        trie
    }

    /// The values whose key ends at `node`.
    #[inline]
    pub fn values(&self, node: TrieNode) -> &[u32] {
        let node = &self.nodes[node as usize];
        match node.value_count {
            0 => &[],
            1 => std::slice::from_ref(&node.value),
            count => &self.values[node.value as usize..][..count as usize],
        }
    }

    #[inline]
    pub fn is_leaf(&self, node: TrieNode) -> bool {
        self.nodes[node as usize].child_count == 0
    }

    fn child_nodes(&self, node: TrieNode) -> (u32, &[Node]) {
        let Node {
            first_child,
            child_count,
            ..
        } = self.nodes[node as usize];
        (
            first_child,
            &self.nodes[first_child as usize..][..child_count.into()],
        )
    }

    #[inline]
    pub fn children(&self, node: TrieNode) -> impl Iterator<Item = (u8, TrieNode)> + '_ {
        let (first, children) = self.child_nodes(node);
        children.iter().map(|child| child.byte).zip(first..)
    }

    #[inline]
    pub fn child(&self, node: TrieNode, byte: u8) -> Option<TrieNode> {
        let (first, children) = self.child_nodes(node);
        let index = children
            .binary_search_by_key(&byte, |child| child.byte)
            .ok()?;
        Some(first + index as u32)
    }

    pub fn descend(&self, bytes: &[u8]) -> Option<TrieNode> {
        bytes
            .iter()
            .try_fold(Trie::ROOT, |node, &byte| self.child(node, byte))
    }

    /// Appends the values at and below `node`.
    pub fn collect(&self, node: TrieNode, values: &mut Vec<u32>) {
        let mut pending = vec![node];
        while let Some(node) = pending.pop() {
            values.extend_from_slice(self.values(node));
            pending.extend(self.children(node).map(|child| child.1));
        }
    }
}
