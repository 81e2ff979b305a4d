insert into ${{ chain }}_raw select * from staged
