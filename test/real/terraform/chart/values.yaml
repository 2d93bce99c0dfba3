class: tf-delete
enabled: true
keep: false
claim: uploads
note: first
